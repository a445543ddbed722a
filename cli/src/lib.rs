//! The parts of the `shadersmith` command. Each module uses only those below it.
//!
//! | Module | Job |
//! |---|---|
//! | `commands` | The command line, one file to a command |
//! | `campaign`, `report` | Searching for failures, and showing what was found |
//! | `corpus` | The stored cases that a campaign mutates and adds to |
//! | `triage` | Replaying a case, reducing it, and writing it up |
//! | `worker` | Checking cases in a supervised process |
//! | `finding` | Findings, and the folders that hold them |
//! | `files`, `console` | Reading and writing files; messages, progress and signals |

mod campaign;
pub mod commands;
mod console;
mod corpus;
mod files;
mod finding;
mod report;
mod triage;
mod worker;
