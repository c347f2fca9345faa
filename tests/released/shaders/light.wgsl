struct Light { color: vec3f, watts: f32 }
const SUN = Light(vec3f(1, 1, 0), 100);
const TURN = mat2x2f(0, 1, -1, 0);
