#if defined(VECTORS)
layout(std140) uniform Block { uvec4 vectors[VECTORS]; };
#define RESULT vectors[gl_VertexID]
#elif defined(VALUE)
layout(location = 0) in VALUE value;
#define RESULT TO_BITS(value)
#else
#define RESULT gl_VertexID
#endif
flat out CAPTURED captured;

void main() {
    captured = CAPTURED(RESULT);
    gl_Position = vec4(0.0);
}
