#import lib
const N = 2;
struct Odd { lambda: f32, to_columns: u32, _peers: i32 }
struct Rig { count: u32, bones: array<Bone> }
struct Vertex {
  @location(0) tint: vec4f, // codegen: format=unorm8x4
}
