//! The Vulkan runner, watched by the Khronos validation layer. `CASES=300` runs that many.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::process::{self, Command};
use std::{env, io, thread};

use crate::SHADERSMITH;

/// What the layer says during a campaign on `preset`.
fn messages(preset: &str) -> String {
    // A file would not do: the layer empties it each time that a runner starts.
    let (mut reader, writer) = io::pipe().unwrap();
    let pipe = format!("/proc/{}/fd/{}", process::id(), writer.as_raw_fd());
    let reading = thread::spawn(move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    let folder = tempfile::tempdir().unwrap();
    let cases = env::var("CASES").unwrap_or("25".into());
    let output = Command::new(SHADERSMITH)
        .args(["fuzz", "--target", preset, "--seed", "1", "--jobs", "1", "--cases", &cases])
        .args(["--reduce-time", "1ms", "--runner", "vulkan"])
        .current_dir(&folder)
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_KHRONOS_VALIDATION_LOG_FILENAME", pipe)
        .env("VK_KHRONOS_VALIDATION_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG")
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,info")
        .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true")
        .output()
        .unwrap();
    // The campaign may find the compiler's own bugs, which is status 1.
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {said}", output.status);
    drop(writer);
    reading.join().unwrap()
}

#[test]
#[ignore = "needs the Khronos validation layer, lavapipe and every preset's compiler"]
fn the_layer_has_no_complaint() {
    for preset in ["vulkan", "spirv-opt", "glslang", "spirv-cross", "naga", "naga-spirv", "vkd3d"] {
        let messages = messages(preset);
        // The layer greets each instance, which shows that it is loaded and that we hear it.
        assert!(messages.contains("Validation Layer Active"), "{preset}: the layer is silent");
        let complains = ["Validation Error", "Validation Warning"].map(|s| messages.contains(s));
        assert_eq!(complains, [false; 2], "{preset}: {messages}");
    }
}
