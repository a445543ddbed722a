//! Saying what a file is, when it is not `.shir` text.

/// What a binary file looks like; `None` for text.
pub(super) fn binary(bytes: &[u8], decoded: &str) -> Option<&'static str> {
    match bytes {
        [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Some("a SPIR-V binary"),
        [b'D', b'X', b'B', b'C', ..] => Some("a Direct3D shader binary"),
        [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => Some("an archive"),
        _ => decoded.contains('\0').then_some("binary data"),
    }
}

/// What text without a `shir` line looks like.
pub(super) fn text(source: &str) -> Option<&'static str> {
    const MARKERS: &[(&[&str], &str)] = &[
        (&["OpCapability", "; SPIR-V"], "SPIR-V assembly"),
        (&["#version"], "GLSL"),
        (&["numthreads", "SV_", "cbuffer", "register("], "HLSL"),
        (&["@compute", "@vertex", "@fragment", "@group"], "WGSL"),
        (&["[[step", "language ="], "a target file"),
    ];
    let found = MARKERS.iter().find(|(markers, _)| markers.iter().any(|m| source.contains(m)));
    found.map(|&(_, format)| format).or(source.trim_start().starts_with('{').then_some("JSON"))
}
