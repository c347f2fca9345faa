struct S { a: array<f32, N> }
