#version 330 core
uniform float angle;
in vec2 place;
in vec3 colour;
out vec3 light;

void main()
{
    gl_Position = vec4(mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * place, 0, 1);
    light = colour;
}
