// Each particle has x, y, z and what is left of its life. A dead one starts at the nozzle again.
kernel void move(global float4 *places, global float4 *speeds, global const float4 *launch, float dt)
{
    int i = get_global_id(0);
    float4 place = places[i], speed = speeds[i];
    if (place.w <= 0) {
        place = (float4)(0, -0.8f, 0, 1);
        speed = launch[i];
    }
    speed.y -= 2.5f * dt;
    places[i] = place + speed * dt;
    speeds[i] = speed;
}
