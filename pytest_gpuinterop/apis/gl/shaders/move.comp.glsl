layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Source { uvec4 from[]; };
layout(std430, binding = 1) writeonly buffer Destination { uvec4 to[]; };
uniform ivec4 origin;  // Where to start in each, and the count.

void main() {
    int item = int(gl_GlobalInvocationID.x);
    if (item < origin.z) to[origin.y + item] = from[origin.x + item];
}
