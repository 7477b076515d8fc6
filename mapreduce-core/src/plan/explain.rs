//! `--explain`: a plan as text, and as a Graphviz graph.

use std::fmt::{self, Formatter};

use super::{Loop, Plan, ScheduleNode, Source, StageId, Target};
use crate::shuffle::ValueOrder;

impl Plan {
    /// Lists the stages in execution order, each with its operators, its target and its types.
    pub(crate) fn explain(&self) -> String {
        fmt::from_fn(|f| self.write_text(f, &self.schedule, "")).to_string()
    }

    /// As [`explain`](Self::explain), in the DOT language.
    pub(crate) fn explain_dot(&self) -> String {
        let nodes = fmt::from_fn(|f| self.write_dot_nodes(f, &self.schedule));
        let edges = fmt::from_fn(|f| self.write_dot_edges(f));
        format!("digraph job {{\n  node [shape=box];\n{nodes}{edges}}}\n")
    }

    /// The number that messages show for a stage: its position in execution order, from 1.
    pub(crate) fn stage_number(&self, id: StageId) -> usize {
        let order = self.execution_order();
        1 + order.take_while(|&other| other != id).count()
    }

    fn execution_order(&self) -> impl Iterator<Item = StageId> {
        self.schedule.iter().flat_map(ScheduleNode::stages)
    }

    fn write_text(&self, f: &mut Formatter, nodes: &[ScheduleNode], indent: &str) -> fmt::Result {
        for node in nodes {
            let id = node.result();
            writeln!(f, "{indent}stage {}", self.stage_number(id))?;
            for pipeline in &self.stages[id].pipelines {
                write!(f, "{indent}  {}", self.describe_source(&pipeline.source))?;
                for &side in &pipeline.sides {
                    write!(f, " with side {}", self.stage_number(side))?;
                }
                writeln!(f, " -> {}", pipeline.label())?;
            }
            writeln!(f, "{indent}  => {}", self.describe_target(id))?;
            if let ScheduleNode::Loop(repeat) = node {
                writeln!(f, "{indent}{}:", self.describe_loop(repeat))?;
                self.write_text(f, &repeat.body, &format!("{indent}  "))?;
            }
        }
        Ok(())
    }

    fn describe_source(&self, source: &Source) -> String {
        match source {
            Source::Files { name, .. } => describe_named("input", name.as_ref()),
            Source::Stage(id) => format!("stage {}", self.stage_number(*id)),
        }
    }

    fn describe_target(&self, id: StageId) -> String {
        let stage = &self.stages[id];
        let target = match (&stage.target, self.checkpoints.get(&id)) {
            (Target::Shuffle(spec), _) if spec.order == ValueOrder::Ascending => {
                "shuffle with sorted values".into()
            }
            (Target::Shuffle(_), _) => "shuffle".into(),
            (Target::Store, name @ Some(_)) => describe_named("checkpoint", name),
            (Target::Store, None) if self.sides.contains_key(&id) => "side".into(),
            (Target::Store, None) => "store".into(),
            (Target::Output(name), _) => describe_named("output", name.as_ref()),
            (Target::UserSink(_), _) => "sink".into(),
        };
        let [key, value] = stage.type_names.map(strip_module_paths);
        format!("{target} of ({key}, {value})")
    }

    fn describe_loop(&self, repeat: &Loop) -> String {
        let rounds = repeat.rounds;
        let [state, next] = [repeat.state, repeat.next_state].map(|id| self.stage_number(id));
        let limit = match repeat.get_condition_stage().map(|id| self.stage_number(id)) {
            Some(side) => format!("until side {side} is true, at most {rounds} times"),
            None => format!("{rounds} times"),
        };
        format!("repeat {limit}, stage {next} replacing stage {state}")
    }

    fn write_dot_nodes(&self, f: &mut Formatter, nodes: &[ScheduleNode]) -> fmt::Result {
        for node in nodes {
            let id = node.result();
            let number = self.stage_number(id);
            let operators = self.stages[id].label();
            let label = format!("stage {number}\n{operators}\n{}", self.describe_target(id));
            writeln!(f, "  s{number} [label={}];", quote_dot_label(&label))?;
            if let ScheduleNode::Loop(repeat) = node {
                let label = quote_dot_label(&self.describe_loop(repeat));
                writeln!(f, "  subgraph cluster_{number} {{\n  label={label};")?;
                self.write_dot_nodes(f, &repeat.body)?;
                let next = self.stage_number(repeat.next_state);
                writeln!(f, "  }}")?;
                writeln!(
                    f,
                    "  s{next} -> s{number} [style=dotted, constraint=false];"
                )?;
            }
        }
        Ok(())
    }

    fn write_dot_edges(&self, f: &mut Formatter) -> fmt::Result {
        let mut input_names = Vec::new();
        for id in self.execution_order() {
            let to = self.stage_number(id);
            for pipeline in &self.stages[id].pipelines {
                match &pipeline.source {
                    Source::Stage(from) => {
                        writeln!(f, "  s{} -> s{to};", self.stage_number(*from))?
                    }
                    Source::Files { name, .. } => {
                        let from = input_names.iter().take_while(|&&seen| seen != name).count();
                        if from == input_names.len() {
                            input_names.push(name);
                            let label = quote_dot_label(&self.describe_source(&pipeline.source));
                            writeln!(f, "  i{from} [shape=note, label={label}];")?;
                        }
                        writeln!(f, "  i{from} -> s{to};")?;
                    }
                }
                for &side in &pipeline.sides {
                    writeln!(f, "  s{} -> s{to} [style=dashed];", self.stage_number(side))?;
                }
            }
        }
        Ok(())
    }
}

fn describe_named(kind: &str, name: Option<&String>) -> String {
    name.map_or(kind.into(), |name| format!("{kind} {name:?}"))
}

/// Returns `Vec<String>` for `alloc::vec::Vec<alloc::string::String>`.
fn strip_module_paths(type_name: &str) -> String {
    let (paths, last) = type_name.rsplit_once("::").unwrap_or(("", type_name));
    let is_identifier = |character: char| character.is_alphanumeric() || "_{}".contains(character);
    paths
        .split("::")
        .map(|segment| segment.trim_end_matches(is_identifier))
        .chain([last])
        .collect()
}

/// Graphviz interprets both backslash escapes and HTML entities in a label.
fn quote_dot_label(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('\\', r"\\");
    format!("\"{}\"", text.replace('"', "\\\"").replace('\n', r"\n"))
}
