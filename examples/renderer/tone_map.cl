constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void tone_map(read_only image2d_t source, write_only image2d_t result, float exposure)
{
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    float4 texel = read_imagef(source, exact, place);
    float3 light = texel.xyz * exposure;
    write_imagef(result, place, (float4)(light / (1 + light), texel.w));
}
