// A running total in blocks: each block alone, then the blocks' totals, then both.
const BLOCK = 64u;

// The part of `values` that a pass works on, and where the totals of its blocks go.
struct Level { start: u32, count: u32, totals: u32 }
@group(0) @binding(0) var<uniform> level: Level;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(64)
fn scan_blocks(@builtin(global_invocation_id) id: vec3u) {
  if id.x * BLOCK >= level.count { return; }
  var total = 0u;
  for (var i = id.x * BLOCK; i < min((id.x + 1) * BLOCK, level.count); i++) {
    total += values[level.start + i];
    values[level.start + i] = total;
  }
  values[level.totals + id.x] = total;
}

@compute @workgroup_size(256)
fn add_totals(@builtin(global_invocation_id) id: vec3u) {
  if id.x < BLOCK || id.x >= level.count { return; }
  values[level.start + id.x] += values[level.totals + id.x / BLOCK - 1];
}
