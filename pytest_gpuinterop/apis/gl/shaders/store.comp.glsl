layout(local_size_x = 8, local_size_y = 8) in;
#ifdef FORMAT
layout(binding = 0, FORMAT) writeonly uniform highp IMAGE shared_image;
#else
layout(binding = 0) writeonly uniform IMAGE shared_image;
#endif
uniform highp usampler2D bits;
uniform ivec4 origin;
uniform ivec2 size;

void main() {
    ivec3 place = ivec3(gl_GlobalInvocationID);
    if (any(greaterThanEqual(place.xy, size))) return;
    VALUE value = FROM_BITS(texelFetch(bits, ivec2(place.x, place.z * size.y + place.y), 0));
    imageStore(shared_image, (origin.xyz + place).AXES, value);
}
