#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 128) in;
layout(binding = 1) buffer Result { uint lanes; };

void main() {
  uint count = subgroupAdd(1u);
  if (gl_LocalInvocationID.x == 0u) lanes = count;
}
