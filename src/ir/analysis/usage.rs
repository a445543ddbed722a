//! Which features and operations a module uses.

use enumset::EnumSet;
use rustc_hash::FxHashSet;

use super::{Defs, Ingredient};
use crate::ir::{Feature, Module, Op, Profile, Scalar};

/// All that a valid module declares or does, whether or not that code ever runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    ingredients: FxHashSet<Ingredient>,
    features: EnumSet<Feature>,
}

impl Usage {
    /// Looks through every declaration, instruction and construct.
    pub fn of(module: &Module) -> Self {
        let mut features = EnumSet::empty();
        let mut ingredients = FxHashSet::from_iter([Ingredient::of_stage(module.stage)]);
        let mut add = |ingredient| _ = ingredients.insert(ingredient);
        for var in module.declared() {
            Ingredient::of_declaration(&module.types, &module.variables[var], &mut add);
        }
        for function in module.functions.values() {
            let temps = function.temps.values().map(|temp| temp.shape.into());
            for ty in temps.chain(function.result) {
                Ingredient::of_nested_type(&module.types, ty, &mut add);
            }
            let defs = Defs::new(function);
            function.for_each_inst(|_, _, inst| {
                features.extend(inst.kind.describe().needs);
                Ingredient::of_inst(module, function, &defs, inst, &mut add);
            });
            function.body.for_each_construct(&mut |_, construct| {
                Ingredient::of_construct(&construct.kind, &mut add);
            });
        }
        features.extend(ingredients.iter().filter_map(|ingredient| ingredient.needs()));
        Self { ingredients, features }
    }

    /// Each thing that the module contains, once, in no particular order.
    pub fn ingredients(&self) -> impl Iterator<Item = Ingredient> {
        self.ingredients.iter().copied()
    }

    /// Whether the module contains `ingredient`.
    pub fn contains(&self, ingredient: Ingredient) -> bool {
        self.ingredients.contains(&ingredient)
    }

    /// The features without which a target cannot take the module.
    pub fn features(&self) -> EnumSet<Feature> {
        self.features
    }

    /// The operations that it uses.
    pub fn ops(&self) -> EnumSet<Op> {
        EnumSet::all().iter().filter(|&op| self.contains(Ingredient::Op(op))).collect()
    }

    /// The name of the first feature or operation that it uses and `profile` lacks.
    pub fn beyond(&self, profile: &Profile) -> Option<String> {
        let features = (self.features - profile.features).iter().map(|feature| feature.to_string());
        features.chain((self.ops() & profile.missing_ops).iter().map(|op| op.to_string())).next()
    }

    /// The lane types that it uses, in arrays and structs too.
    pub fn scalars(&self) -> EnumSet<Scalar> {
        EnumSet::all().iter().filter(|&scalar| self.contains(Ingredient::Scalar(scalar))).collect()
    }
}
