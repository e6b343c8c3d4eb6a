// The layers of the box lie one above the other in the output.
uniform highp SAMPLER shared_texture;
uniform ivec4 origin;  // w is the level.
uniform ivec2 size;
uniform int samples;
layout(location = 0) out uvec4 bits;

#ifdef SHAPE_CUBE
// A cube map has no texelFetch, so aim at the middle of the texel.
vec3 direction(ivec3 texel) {
    vec2 st = (vec2(texel.xy) + 0.5) / vec2(textureSize(shared_texture, origin.w)) * 2.0 - 1.0;
    float side = texel.z % 2 == 0 ? 1.0 : -1.0;
    if (texel.z < 2) return vec3(side, -st.t, -side * st.s);
    if (texel.z < 4) return vec3(st.s, side, side * st.t);
    return vec3(side * st.s, -st.t, side);
}
#endif

void main() {
    ivec2 place = ivec2(gl_FragCoord.xy);
    ivec3 texel = origin.xyz + ivec3(place.x, place.y % size.y, place.y / size.y);
#if defined(SHAPE_CUBE)
    bits = TO_BITS(textureLod(shared_texture, direction(texel), float(origin.w)));
#elif defined(SHAPE_EXTERNALOES)
    bits = TO_BITS(texture(shared_texture, (vec2(texel.xy) + 0.5) / vec2(size)));
#elif defined(FILTERED)
    vec2 centre = (vec2(texel.xy) + 0.5) / vec2(textureSize(shared_texture, origin.w));
    bits = TO_BITS(textureLod(shared_texture, centre, float(origin.w)));
#elif defined(SHAPE_2DMS)
    bits = TO_BITS(texelFetch(shared_texture, texel.AXES, (texel.x + texel.y) % samples));
#elif defined(SHAPE_2DRECT) || defined(SHAPE_BUFFER)
    bits = TO_BITS(texelFetch(shared_texture, texel.AXES));
#else
    bits = TO_BITS(texelFetch(shared_texture, texel.AXES, origin.w));
#endif
}
