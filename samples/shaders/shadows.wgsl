#import scene

// From the world to the shadow map.
@group(0) @binding(1) var<uniform> light_proj: mat4x4f;
@group(0) @binding(2) var shadow_map: texture_depth_2d;
@group(0) @binding(3) var compare: sampler_comparison;

struct Shaded {
  @builtin(position) clip: vec4f,
  @location(0) n: vec3f,
  @location(1) tint: vec4f,
  @location(2) in_light: vec3f,
}

@vertex fn from_light(@location(0) position: vec3f) -> @builtin(position) vec4f {
  return light_proj * obj.model * vec4f(position, 1.0);
}

@vertex fn from_camera(v: Vertex) -> Shaded {
  let world = obj.model * vec4f(v.position, 1.0);
  let n = obj.normal * v.normal;
  // A step off the surface keeps it from shading itself.
  let in_light = light_proj * (world + vec4f(0.01 * n, 0.0));
  return Shaded(camera.view_proj * world, n, v.tint, in_light.xyz);
}

@fragment fn shade(i: Shaded) -> @location(0) vec4f {
  let uv = i.in_light.xy * vec2f(0.5, -0.5) + 0.5;
  let lit = textureSampleCompare(shadow_map, compare, uv, i.in_light.z);
  let d = lit * max(dot(normalize(i.n), camera.light_dir), 0.0);
  return vec4f(obj.color * i.tint.rgb * (obj.ambient + d), 1.0);
}
