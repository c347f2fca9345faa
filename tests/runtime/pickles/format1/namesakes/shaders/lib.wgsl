// Only the importer gives T. The members cover what the first release printed otherwise.
#import base
// A "doc".
// More.
struct S {
  // first
  a: T,
  @align(32) lambda: array<array<vec3<T>, 2>, 3>, // second
  Light: Light, ls: array<Light, 2>, m: mat3x2h, v: vec2<u64>, at: atomic<u32>, mm: mat4x4f,
  a_rather_long_name_for_a_member_of_this_struct: array<array<mat2x2f, 2>, 2>,
}
struct R { n: T, @align(32) s: array<S> }
struct V {
  @location(0) c: vec4f, // codegen: format=unorm8x4
  @location(1) d: vec2u, // codegen: format=uint8x2
  @location(2) e: T,
}
