struct Cells { total: atomic<u32>, lambda: vec2i, sums: array<u32, COUNT>, rest: array<f32> }
