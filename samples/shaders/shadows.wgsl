#import scene

// From the world to the shadow map.
@group(0) @binding(1) var<uniform> light_proj: mat4x4f;
@group(0) @binding(2) var shadow_map: texture_depth_2d;
@group(0) @binding(3) var compare: sampler_comparison;
@group(0) @binding(4) var tiles: texture_2d<f32>;
@group(0) @binding(5) var repeat: sampler;

struct Shaded {
  @builtin(position) clip: vec4f,
  @location(0) n: vec3f,
  @location(1) tint: vec4f,
  @location(2) in_light: vec3f,
  @location(3) uv: vec2f,
}

@vertex fn from_light(@location(0) position: vec3f) -> @builtin(position) vec4f {
  return light_proj * obj.model * vec4f(position, 1.0);
}

@vertex fn from_camera(v: Vertex) -> Shaded {
  let world = obj.model * vec4f(v.position, 1.0);
  let n = obj.normal * v.normal;
  // A step off the surface keeps it from shading itself.
  let in_light = light_proj * (world + vec4f(0.01 * n, 0.0));
  // The tiles have one size in the world, whatever the object's scale.
  let at = (world - obj.model[3]).xyz * obj.normal;
  let uv = select(select(at.xy, at.xz, v.normal.y != 0.0), at.yz, v.normal.x != 0.0);
  return Shaded(camera.view_proj * world, n, v.tint, in_light.xyz, uv / 0.54);
}

@fragment fn shade(i: Shaded) -> @location(0) vec4f {
  let uv = i.in_light.xy * vec2f(0.5, -0.5) + 0.5;
  let lit = textureSampleCompare(shadow_map, compare, uv, i.in_light.z);
  let d = lit * max(dot(normalize(i.n), camera.light_dir), 0.0);
  let albedo = obj.color * i.tint.rgb * textureSample(tiles, repeat, i.uv).rgb;
  return vec4f(albedo * (obj.ambient + d), 1.0);
}
