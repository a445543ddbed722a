//! The Vulkan runner, watched by the Khronos validation layer. `CASES=300` runs that many.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{self, Command, Output};
use std::{env, fs, io, thread};

use crate::{HERE, SHADERSMITH, without_too_new};

/// Runs shadersmith in `folder`, and fails if the layer complains.
fn watched(folder: &Path, args: &[&str]) -> Output {
    // The layer logs to a pipe, because it would empty a file each time that a runner starts.
    let (mut reader, writer) = io::pipe().unwrap();
    let pipe = format!("/proc/{}/fd/{}", process::id(), writer.as_raw_fd());
    let reading = thread::spawn(move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    // The layer holds an older spirv-val than the preset's, and that one refuses the `DebugNoScope`
    // which glslang's optimizer leaves between blocks. The other presets still check our edits.
    let muted = args.contains(&"glslang").then_some("VUID-VkShaderModuleCreateInfo-pCode-08737");
    let output = Command::new(SHADERSMITH)
        .args(args)
        .current_dir(folder)
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_KHRONOS_VALIDATION_LOG_FILENAME", pipe)
        .env("VK_KHRONOS_VALIDATION_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG")
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,info")
        .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true")
        .envs(muted.map(|id| ("VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER", id)))
        .output()
        .unwrap();
    drop(writer);
    let messages = reading.join().unwrap();
    // The layer greets each instance, which shows that it is loaded and that we hear it.
    assert!(messages.contains("Validation Layer Active"), "{args:?}: no layer: {output:?}");
    let complains = ["Validation Error", "Validation Warning"].map(|s| messages.contains(s));
    assert_eq!(complains, [false; 2], "{args:?}: {messages}");
    output
}

#[test]
#[ignore = "needs the Khronos validation layer, lavapipe and every preset's compiler"]
fn the_layer_has_no_complaint_about_cases() {
    let cases = env::var("CASES").unwrap_or("25".into());
    for preset in ["vulkan", "spirv-opt", "glslang", "spirv-cross", "naga", "naga-spirv", "vkd3d"] {
        let folder = tempfile::tempdir().unwrap();
        let command = format!(
            "fuzz --target {preset} --runner vulkan --seed 1 --jobs 1 --cases {cases} --reduce-time 0s"
        );
        let without = without_too_new(preset);
        let args = command.split(' ').chain(without.iter().map(String::as_str));
        let output = watched(folder.path(), &Vec::from_iter(args));
        // The campaign may find the compiler's own bugs, which is status 1.
        assert!(matches!(output.status.code(), Some(0 | 1)), "{preset}: {output:?}");
    }
}

/// `run` succeeds only if some outputs were compared, and all agree with the interpreter's.
#[test]
#[ignore = "needs the Khronos validation layer, lavapipe and glslang"]
fn modules_that_we_did_not_write_run_as_they_are_interpreted() {
    let folder = tempfile::tempdir().unwrap();
    for shader in fs::read_dir(format!("{HERE}/shaders")).unwrap() {
        let shader = shader.unwrap().path();
        for version in ["vulkan1.1", "vulkan1.3"] {
            let mut glslang = Command::new("glslang");
            glslang.args(["--quiet", "--target-env", version, "-o", "shader.spv"]).arg(&shader);
            assert!(glslang.current_dir(&folder).status().unwrap().success(), "{shader:?}");
            let output = watched(folder.path(), &["run", "shader.spv", "--target", "vulkan"]);
            assert!(output.status.success(), "{shader:?} for {version}: {output:?}");
        }
    }
}
