layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, FORMAT) readonly uniform highp IMAGE shared_image;
layout(binding = 1, rgba32ui) writeonly uniform highp uimage2D bits;
uniform ivec4 origin;
uniform ivec2 size;

void main() {
    ivec3 place = ivec3(gl_GlobalInvocationID);
    if (any(greaterThanEqual(place.xy, size))) return;
    VALUE value = imageLoad(shared_image, (origin.xyz + place).AXES);
    imageStore(bits, ivec2(place.x, place.z * size.y + place.y), TO_BITS(value));
}
