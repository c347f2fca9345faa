struct S { b: array<f32, N> }
