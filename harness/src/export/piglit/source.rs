//! What the emitted GLSL calls its resources.

use enumset::{EnumSet, enum_set};
use shadersmith::ir::Feature;

/// The kinds of texture that the GLSL emitter refuses to declare without their feature.
pub const ANY_TEXTURE: EnumSet<Feature> = enum_set!(Feature::CubeMaps | Feature::TexelBuffers);

/// The declaration of a resource.
pub struct Declared {
    /// For a uniform block, what OpenGL calls its contents. That is the name of its only member, or
    /// the block's own name if it has an instance name.
    pub name: String,
    pub has_instance_name: bool,
    /// Whether the shader mentions it anywhere else.
    pub is_used: bool,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a declarator such as `vec2 a[3]` declares, or nothing.
fn declared_name(declarator: &str) -> &str {
    words(declarator.split(['[', ';']).next().unwrap_or_default()).next_back().unwrap_or_default()
}

impl Declared {
    /// The resource that has a binding. GLSL for OpenGL declares every resource of its case.
    pub fn find(source: &str, binding: u32) -> Self {
        let start = |after| source.split_once(&format!("layout(binding = {binding}{after}"));
        let (_, text) = start(',').or_else(|| start(')')).expect("every resource is declared");
        let (line, _) = text.split_once('\n').unwrap_or((text, ""));
        let (variable, block) = match line.split_once('{') {
            None => (declared_name(line), None),
            Some((head, member)) => match declared_name(text.split('}').nth(1).unwrap_or_default())
            {
                "" => (declared_name(member), None),
                instance => (instance, Some(declared_name(head))),
            },
        };
        Self {
            name: block.unwrap_or(variable).into(),
            has_instance_name: block.is_some(),
            is_used: words(source).filter(|&word| word == variable).count() > 1,
        }
    }
}
