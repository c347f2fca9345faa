// samples/viewer.py shows this shader, and takes up each edit that you save.

struct View { size: vec2f, seconds: f32 }
@group(0) @binding(0) var<uniform> view: View;

// One triangle that covers the window.
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1) * 4.0 - 1.0, f32(i >> 1) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn rings(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let radius = length(2.0 * pixel.xy - view.size) / min(view.size.x, view.size.y);
  let color = 0.5 + 0.5 * cos(12.0 * radius - 2.0 * view.seconds + vec3f(0, 2, 4));
  return vec4f(color * step(radius, 0.9), 1.0);
}
