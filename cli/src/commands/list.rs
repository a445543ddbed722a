//! `shadersmith list`

use anyhow::Result;
use shadersmith::validate::Rule;
use shadersmith::{check, opt};
use shadersmith_harness::{Session, Target};
use strum::VariantArray;

use super::Status;
use crate::console::say;

/// List passes, validator rules, faults or targets, one to a row with its name first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith list faults")]
pub struct Args {
    /// What to list
    what: What,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Passes,
    Rules,
    Faults,
    Targets,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let row = |cells: &[&str]| cells.iter().map(|&cell| cell.to_owned()).collect();
        let rows: Vec<Vec<String>> = match self.what {
            What::Passes => opt::passes().map(|pass| row(&[pass.name, pass.summary])).collect(),
            What::Rules => Rule::VARIANTS
                .iter()
                .map(|rule| row(&[&rule.to_string(), rule.summary()]))
                .collect(),
            What::Faults => check::faults()
                .map(|(pass, fault)| row(&[fault.name, pass, fault.mistake]))
                .collect(),
            What::Targets => {
                let own = [
                    row(&[check::OPTIMIZER, "ready", "The built-in optimizer"]),
                    row(&[
                        check::VALIDATOR,
                        "ready",
                        "The built-in validator, on programs that break a rule",
                    ]),
                ];
                own.into_iter().chain(Target::presets().iter().map(target_row)).collect()
            }
        };
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        for row in &rows {
            let cells =
                row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
            say!("{}", cells.collect::<String>().trim_end())?;
        }
        Ok(Status::Clean)
    }
}

fn target_row(target: &Target) -> Vec<String> {
    let (state, needs) = match Session::needs(target, &Default::default()) {
        needs if needs.is_empty() => ("ready", String::new()),
        needs => ("missing", format!("; needs {}", needs.join(", and "))),
    };
    vec![
        target.name.clone(),
        state.into(),
        format!("{}{needs}", target.description.trim_end_matches('.')),
    ]
}
