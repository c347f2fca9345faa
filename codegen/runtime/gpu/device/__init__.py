"""What we know of each device and its resources, and of wgpu-py itself."""
