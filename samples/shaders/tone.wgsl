@group(0) @binding(0) var hdr: texture_2d<f32>;
@group(0) @binding(1) var<uniform> exposure: f32;

// One triangle that covers the picture.
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1) * 4.0 - 1.0, f32(i >> 1) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn tone_map(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let light = exposure * textureLoad(hdr, vec2u(at.xy), 0).rgb;
  return vec4f(1.0 - exp(-light), 1.0);
}
