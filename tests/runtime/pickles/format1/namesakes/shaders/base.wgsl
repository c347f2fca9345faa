struct Light { c: vec3f }
