// N comes from the importer, so these structs are defined in `_shared`.
struct Weights { w: array<f32, N>, id: u32 }
struct Bone { turn: mat2x3f, weights: Weights }
