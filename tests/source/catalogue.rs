//! Cases that between them have every operation and texture access of every type.

use std::fmt::Write;

use shadersmith::ir::{
    Case, Dim, Feature, Instance, Op, Profile, SamplerType, Scalar, TextureOp, TextureOperand,
    Type, Types,
};
use strum::VariantArray;

use crate::parse;

/// A function's text so far.
#[derive(Default)]
struct Body {
    text: String,
    count: u32,
}

impl Body {
    /// An operand of this type: a literal with `bits` in each lane, or else a variable's value.
    fn operand(&mut self, ty: Type, bits: Option<u64>) -> String {
        let (types, n) = (Types::default(), self.count);
        let (name, lanes) = (types.display(ty), types.lane_count(ty) as usize);
        self.count += 1;
        let literal = |bits: u64| match ty.scalar().unwrap() {
            Scalar::Bool => vec![(bits != 0).to_string(); lanes].join(", "),
            scalar => vec![format!("{:#x}", bits & scalar.mask()); lanes].join(", "),
        };
        match bits {
            Some(bits) => writeln!(self.text, "%x{n}: {name} = const {}", literal(bits)),
            None => writeln!(
                self.text,
                "function_temp @x{n}: {name}\n%p{n} = var @x{n}\n%x{n} = load %p{n}"
            ),
        }
        .unwrap();
        match ty.shape() {
            Some(shape) if shape.lanes > 1 => format!("%x{n}.{}", &"xyzw"[..lanes]),
            _ => format!("%x{n}"),
        }
    }

    fn instruction(&mut self, ty: Type, name: impl std::fmt::Display, operands: &[String]) {
        let (n, operands) = (self.count, operands.join(", "));
        self.count += 1;
        writeln!(self.text, "%x{n}: {} = {name} {operands}", Types::default().display(ty)).unwrap();
    }
}

/// A case for each operation. The operation is applied to variables, and also to extreme constants
/// for which many operations are undefined.
pub fn operations(profile: Profile) -> impl Iterator<Item = Case> {
    Op::VARIANTS.iter().map(move |&op| {
        let (signature, mut body) = (op.signature(), Body::default());
        let converts = matches!(op, Op::Convert | Op::Bitcast);
        let targets = if converts { signature.scalars } else { Scalar::U32.into() };
        let pairs = signature.scalars.iter().flat_map(|a| targets.iter().map(move |b| (a, b)));
        for ((scalar, target), counts) in pairs.flat_map(|pair| [(pair, [1; 3]), (pair, [3, 2, 4])])
        {
            let instance = Instance { scalar, target, counts };
            let result = signature.result_type(instance);
            let mut types = signature.operand_types(instance).chain([result]);
            if signature.allows(instance)
                && types.all(|ty| profile.has_scalar(ty.scalar().unwrap()))
            {
                for bits in [None, Some(0), Some(u64::MAX), Some(0x7f7f_ffff), Some(0x8000_0000)] {
                    let operands =
                        signature.operand_types(instance).map(|ty| body.operand(ty, bits));
                    let operands: Vec<_> = operands.collect();
                    body.instruction(result, op, &operands);
                }
            }
        }
        parse(&format!("shir 1\ncompute 1\nfn @main() {{\n{}}}", body.text))
    })
}

/// A case for each kind of sampler, with each access, with and without its optional operands.
pub fn textures(profile: Profile) -> impl Iterator<Item = Case> {
    let kinds = [
        (Scalar::F32, "rgba32f"),
        (Scalar::I32, "r32i"),
        (Scalar::U32, "rgba16ui"),
        (Scalar::F32, "d32f"),
    ];
    let all = Dim::VARIANTS.iter().flat_map(move |&dim| kinds.map(|kind| (dim, kind)));
    let exists = move |&(dim, (scalar, format)): &(Dim, _)| {
        SamplerType { dim, scalar, shadow: format == "d32f" }.is_valid()
            && (dim != Dim::Buffer || profile.has(Feature::TexelBuffers))
    };
    all.filter(exists).map(|(dim, (scalar, format))| {
        let sampler = SamplerType { dim, scalar, shadow: format == "d32f" };
        let mut body = Body::default();
        for &op in TextureOp::VARIANTS.iter().filter(|op| op.accepts(sampler)) {
            for optional in [false, true] {
                let mut operands = vec!["%s".to_owned()];
                for &role in TextureOperand::VARIANTS.iter().filter(|role| {
                    optional && **role != TextureOperand::Descriptor || !role.is_optional()
                }) {
                    let literal =
                        matches!(role, TextureOperand::Offset | TextureOperand::Component);
                    let operand = op
                        .operand(role, sampler)
                        .map(|ty| body.operand(ty.into(), literal.then_some(1)));
                    operands.extend(operand.map(|operand| format!("{role} {operand}")));
                }
                body.instruction(op.result(sampler).into(), op, &operands);
            }
        }
        let ty = Types::default().display(Type::Sampler(sampler)).to_string();
        parse(&format!(
            "shir 1\nfragment\nuniform @s: {ty}\nshader_out @o: f32
            input @s = texture {format} size 1, 1, 1 levels 1 repeat [0, ...]
            fn @main() {{\n%p = var @s\n%s = load %p\n{}}}",
            body.text
        ))
    })
}
