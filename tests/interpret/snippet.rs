//! The files in `modules/` hold snippets of SPIR-V assembly. This file turns each snippet into a
//! module and a launch.
//!
//! A snippet starts at `; test NAME`, and is the body of `main` in a block called `%start`. Its
//! declarations may stand anywhere. These ids are declared for it:
//!
//! - `%u`, `%i`, `%f` and `%bool`, vectors such as `%f3`, `%void`, `%true` and `%glsl`;
//! - constants such as `%u_7`, and `%f_n1_5` for -1.5;
//! - pointer types such as `%Function_u`;
//! - `%id`, the number of the invocation.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; compute N`, `; fragment W H` | The stage and its invocations. The default is one compute invocation. |
//! | `; resource JSON` | The resource of `%r0`, then `%r1` and so on. `; element JSON` adds an array element to the last resource. |
//! | `; launch JSON` | More fields of the launch. |
//! | `; = 1 2 \| 3 4` | The lanes of this line's result, in each invocation. `?` is unknown to the reference, and `?2` is also 2 in a concrete run. |
//! | `; undefined KIND` | The concrete run and the reference run both stop at this line. With `reference` in front, only the reference run stops. |
//! | `; unsupported TEXT`, `; invalid TEXT`, `; launch-error TEXT` | Another error, and part of its message. |

use std::collections::HashSet;
use std::fs;

use shadersmith::launch::{Launch, Output};

/// The most result lanes that one invocation may store, and (below) the most invocations.
const LANES: usize = 48;
const INVOCATIONS: usize = 8;

/// The lane types of the three buffers that results are stored in.
const RESULT_TYPES: [&str; 3] = ["u", "i", "f"];

pub struct Snippet {
    pub name: String,
    /// The whole module.
    pub text: String,
    pub launch: Launch,
    pub expected: Vec<Expected>,
    /// The comment that names an error, and the opcode on its line.
    pub error: Option<(String, String)>,
}

/// One lane of a result.
pub struct Expected {
    pub output: Output,
    pub offset: usize,
    /// `u`, `i` or `f`.
    pub ty: &'static str,
    pub is_known: bool,
    pub value: Option<f64>,
}

pub fn snippets() -> Vec<Snippet> {
    let mut all = Vec::new();
    for entry in fs::read_dir("tests/interpret/modules").unwrap() {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap();
        all.extend(source.split("; test ").skip(1).map(Snippet::new));
    }
    all
}

/// The sections of a module, in order.
#[derive(Default)]
struct Sections {
    capabilities: Vec<String>,
    imports: Vec<String>,
    strings: Vec<String>,
    decorations: Vec<String>,
    globals: Vec<String>,
    locals: Vec<String>,
    code: Vec<String>,
    declared: HashSet<String>,
}

impl Sections {
    fn add(&mut self, line: &str) {
        let tokens: Vec<&str> = line.split_whitespace().collect();
        self.declared
            .extend(tokens.get(1).filter(|&&token| token == "=").map(|_| tokens[0].to_owned()));
        let opcode = tokens.iter().find(|token| token.starts_with("Op")).unwrap();
        if !opcode.contains("Decorate") {
            for token in &tokens {
                self.declare(token);
            }
        }
        let is_in_main = !self.code.iter().any(|line| line == "OpFunctionEnd");
        let section = match *opcode {
            "OpCapability" => &mut self.capabilities,
            "OpExtension" | "OpExtInstImport" => &mut self.imports,
            "OpString" => &mut self.strings,
            "OpDecorate" | "OpMemberDecorate" => &mut self.decorations,
            "OpVariable" if tokens[4] != "Function" => &mut self.globals,
            "OpVariable" if is_in_main => &mut self.locals,
            _ if opcode.starts_with("OpType") || opcode.contains("Constant") => &mut self.globals,
            _ => &mut self.code,
        };
        section.push(line.to_owned());
    }

    /// Declares `id` if its name spells a constant or a type, such as `%u_7` or `%Function_u`.
    fn declare(&mut self, id: &str) {
        let Some(name) = id.strip_prefix('%').filter(|_| !self.declared.contains(id)) else {
            return;
        };
        let definition = match (name.split_once('_'), name.split_at(1)) {
            (Some((ty @ ("u" | "i" | "f"), value)), _) => {
                format!("OpConstant %{ty} {}", value.replace('n', "-").replace('_', "."))
            }
            (Some((class, pointee)), _) if class.starts_with(char::is_uppercase) => {
                format!("OpTypePointer {class} %{pointee}")
            }
            (None, (ty @ ("u" | "i" | "f"), count @ ("2" | "3" | "4"))) => {
                format!("OpTypeVector %{ty} {count}")
            }
            _ => return,
        };
        self.add(&format!("{id} = {definition}"));
    }

    /// Stores one lane of a value of type `ty` as result number `index` of the invocation, and gives the
    /// number of the buffer.
    fn store(&mut self, value: &str, ty: &str, lane: usize, index: usize) -> usize {
        let scalar = if ty == "%bool" { "u" } else { &ty[1..2] };
        let v = format!("%value{index}");
        self.add(&match ty {
            "%bool" => format!("{v} = OpSelect %u {value} %u_1 %u_0"),
            "%u" | "%i" | "%f" => format!("{v} = OpCopyObject {ty} {value}"),
            _ => format!("{v} = OpCompositeExtract %{scalar} {value} {lane}"),
        });
        self.add(&format!("{v}at = OpIAdd %u %results %u_{index}"));
        self.add(&format!("{v}in = OpAccessChain %StorageBuffer_{scalar} %out{scalar} %u_0 {v}at"));
        self.add(&format!("OpStore {v}in {v}"));
        RESULT_TYPES.iter().position(|&ty| ty == scalar).unwrap()
    }

    fn start(&mut self, is_fragment: bool) {
        let mut lines = "OpCapability Shader
            %void = OpTypeVoid
            %bool = OpTypeBool
            %u = OpTypeInt 32 0
            %i = OpTypeInt 32 1
            %f = OpTypeFloat 32
            %true = OpConstantTrue %bool
            %signature = OpTypeFunction %void\n"
            .to_owned();
        for (binding, ty) in RESULT_TYPES.iter().enumerate() {
            lines += &format!(
                "OpDecorate %list{ty} ArrayStride 4
                OpDecorate %block{ty} Block
                OpMemberDecorate %block{ty} 0 Offset 0
                OpDecorate %out{ty} DescriptorSet 0
                OpDecorate %out{ty} Binding {binding}
                %list{ty} = OpTypeRuntimeArray %{ty}
                %block{ty} = OpTypeStruct %list{ty}
                %out{ty} = OpVariable %StorageBuffer_block{ty} StorageBuffer\n"
            );
        }
        lines += if is_fragment {
            "OpDecorate %position BuiltIn FragCoord
            %position = OpVariable %Input_f4 Input
            %centre = OpLoad %f4 %position
            %across = OpCompositeExtract %f %centre 0
            %along = OpCompositeExtract %f %centre 1
            %pixelx = OpConvertFToU %u %across
            %pixely = OpConvertFToU %u %along
            %rows = OpIMul %u %pixely %u_2
            %id = OpIAdd %u %rows %pixelx\n"
        } else {
            "OpDecorate %position BuiltIn LocalInvocationIndex
            %position = OpVariable %Input_u Input
            %id = OpLoad %u %position\n"
        };
        lines += &format!("%results = OpIMul %u %id %u_{LANES}");
        for line in lines.lines() {
            self.add(line.trim());
        }
    }

    fn finish(self, model: &str, mode: &str) -> String {
        let is_physical = self.capabilities.iter().any(|line| line.contains("PhysicalStorage"));
        let addressing = if is_physical { "PhysicalStorageBuffer64" } else { "Logical" };
        let variables = self.globals.iter().filter(|line| line.contains("OpVariable"));
        let variables: Vec<&str> = variables.map(|line| line.split(' ').next().unwrap()).collect();
        let entry = format!(
            "%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel {addressing} GLSL450\n\
             OpEntryPoint {model} %main \"main\" {}\nOpExecutionMode %main {mode}",
            variables.join(" ")
        );
        let head = "%main = OpFunction %void None %signature\n%start = OpLabel".into();
        let is_closed = self.code.last().unwrap() == "OpFunctionEnd";
        let end = if is_closed { "" } else { "OpReturn\nOpFunctionEnd" }.into();
        let Self { capabilities, imports, strings, decorations, globals, locals, code, .. } = self;
        [
            capabilities,
            imports,
            vec![entry],
            strings,
            decorations,
            globals,
            vec![head],
            locals,
            code,
            vec![end],
        ]
        .concat()
        .join("\n")
    }
}

impl Snippet {
    fn new(source: &str) -> Self {
        let (name, source) = source.split_once('\n').unwrap();
        let setting = |word: &str| source.lines().find_map(|line| line.strip_prefix(word));
        let (model, mode, work) = match setting("; fragment ") {
            Some(size) => (
                "Fragment",
                "OriginUpperLeft".into(),
                format!(r#""fragments": [{}]"#, size.replace(' ', ",")),
            ),
            None => (
                "GLCompute",
                format!("LocalSize {} 1 1", setting("; compute ").unwrap_or("1")),
                r#""dispatch": [1, 1, 1]"#.into(),
            ),
        };
        let mut sections = Sections::default();
        sections.start(model == "Fragment");
        let (mut resources, mut bindings, mut stored) = (Vec::new(), 0, 0);
        let (mut expected, mut error) = (Vec::new(), None);
        for line in source.lines() {
            let (code, comment) =
                line.split_once("; ").map_or((line, ""), |(code, rest)| (code.trim(), rest));
            let tokens: Vec<&str> = code.split_whitespace().collect();
            let (word, rest) = comment.split_once(' ').unwrap_or_default();
            if !code.is_empty() {
                sections.add(code);
            }
            if code.starts_with("%r") && code.contains("OpVariable") {
                sections.add(&format!("OpDecorate {} DescriptorSet 1", tokens[0]));
                sections.add(&format!("OpDecorate {} Binding {}", tokens[0], &tokens[0][2..]));
            }
            match word {
                "resource" | "element" => {
                    bindings += usize::from(word == "resource");
                    resources.push(format!(r#"{{"set": 1, "binding": {}, {rest}}}"#, bindings - 1));
                }
                "=" => {
                    for lane in 0..rest.split('|').next().unwrap().split_whitespace().count() {
                        let buffer = sections.store(tokens[0], tokens[3], lane, stored);
                        for (invocation, lanes) in rest.split('|').enumerate() {
                            let text = lanes.split_whitespace().nth(lane).unwrap();
                            expected.push(Expected {
                                output: Output::Resource(resources.len() + buffer),
                                offset: 4 * (invocation * LANES + stored),
                                ty: RESULT_TYPES[buffer],
                                is_known: !text.starts_with('?'),
                                value: (text != "?")
                                    .then(|| text.trim_start_matches('?').parse().unwrap()),
                            });
                        }
                        stored += 1;
                    }
                }
                "" | "compute" | "fragment" | "launch" => {}
                _ => {
                    error = Some((
                        comment.into(),
                        tokens[if tokens.len() > 2 && tokens[1] == "=" { 2 } else { 0 }].into(),
                    ))
                }
            }
        }
        for binding in 0..RESULT_TYPES.len() {
            let bytes = 4 * LANES * INVOCATIONS;
            resources.push(format!(r#"{{"binding": {binding}, "kind": "storage-buffer", "data": [{{"zeros": {bytes}}}]}}"#));
        }
        let more = setting("; launch ").map_or(String::new(), |fields| format!(", {fields}"));
        let json = format!(
            r#"{{"format": 1, "work": {{{work}}}, "resources": [{}]{more}}}"#,
            resources.join(",")
        );
        let launch = serde_json::from_str(&json).unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { name: name.into(), text: sections.finish(model, &mode), launch, expected, error }
    }
}
