//! Goes through a file's launches: their programs, kernels and sizes.

use std::path::Path;

use super::program::{self, AnalysedProgram, source_name};
use super::scope::Scope;
use super::{Plan, PlannedLaunch, Variant};
use crate::LaunchFile;
use crate::Toolchain;
use crate::error::{Mistake, Result};
use crate::node::{Entry, Node, Value};
use crate::signature::{Kind, Signature};

/// A launch's table, and the file's root table, which supplies the keys that the launch lacks.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub(super) own: &'a Node,
    root: &'a Node,
}

impl<'a> Launch<'a> {
    pub(super) fn get(self, key: &str) -> Option<&'a Node> {
        self.own.get(key).or(self.root.get(key))
    }

    pub(super) fn require(self, key: &str, example: &str) -> Result<&'a Node> {
        self.get(key).ok_or_else(|| {
            self.own
                .mistake(format!("`{key}` is missing"))
                .help(format!("add a line like `{example}`"))
        })
    }
}

pub(super) struct Planner<'a> {
    file: &'a LaunchFile,
    variant: &'a Variant,
    pub(super) baseline: Option<&'a Plan>,
    /// What any launch may name: buffers, images, and the arguments at the top of the file.
    pub(super) shared: Vec<&'a Entry>,
    /// What the launches have named.
    pub(super) used: Vec<&'a Entry>,
    /// What defines each of the plan's memories.
    pub(super) origins: Vec<&'a Entry>,
    pub(super) plan: Plan,
}

pub(crate) fn make(
    file: &LaunchFile,
    variant: &Variant,
    toolchain: &dyn Toolchain,
    baseline: Option<&Plan>,
) -> Result<Plan> {
    let root = &file.root;
    let tables = root.get("launch").unwrap_or(root);
    let launches: Vec<_> = tables.items().iter().map(|own| Launch { own, root }).collect();
    if launches.is_empty() {
        return Err(tables.mistake("this list has no launch"));
    }
    if launches.len() > 1 && variant.kernel.is_some() {
        return Err(tables.mistake("there are several launches, so no one kernel can be replaced"));
    }
    let mut shared = Vec::new();
    for key in ["arguments", "buffers", "images"] {
        shared.extend(root.entries_of(key)?);
    }
    let (used, origins, plan) = Default::default();
    let mut planner = Planner { file, variant, baseline, shared, used, origins, plan };
    let replaced = replaced_source(&launches, variant);
    let mut analyses: Vec<AnalysedProgram> = Vec::new();
    for launch in launches {
        let program = program::assemble(file, launch, variant, replaced)?;
        let index = analyses.iter().position(|it| it.is_of(&program)).unwrap_or_else(|| {
            analyses.push(AnalysedProgram::new(program, toolchain));
            analyses.len() - 1
        });
        let analysed = &analyses[index];
        let step = planner.step(launch, index, analysed, toolchain).map_err(|mistake| {
            analysed.first_error.as_ref().and(defined_argument(launch, variant)).unwrap_or(mistake)
        })?;
        planner.plan.steps.push(step);
    }
    planner.check_all_used()?;
    let code = analyses.iter().enumerate().map(|(index, analysed)| {
        let steps = planner.plan.steps.iter().filter(|step| step.program == index);
        analysed.code.digest(steps.map(|step| &*step.kernel))
    });
    let code = code.collect();
    let programs = analyses.into_iter().map(|it| it.program).collect();
    let plan = Plan { file: file.path().to_owned(), code, programs, ..planner.plan };
    for (memory, origin) in plan.memories.iter().zip(planner.origins) {
        if let Some(used) = memory.save.as_ref().and_then(|path| plan.loss_by_saving(memory, path))
        {
            let save = origin.node.get("save").unwrap_or(&origin.node);
            return Err(save.mistake(format!("`save` would overwrite {used}")));
        }
    }
    Ok(plan)
}

/// A macro with an argument's name wrecks the signature, and was surely meant to set the argument.
fn defined_argument(launch: Launch, variant: &Variant) -> Option<Mistake> {
    variant.macros(launch.root).find_map(|(name, _)| {
        let argument =
            [launch.own, launch.root].iter().find_map(|it| it.get("arguments")?.get(name))?;
        Some(argument.mistake(format!(
            "`{name}` is an argument, and only constants and macros can be set; \
             if it is a whole number, write it with one of the [constants]"
        )))
    })
}

fn replaced_source<'a>(launches: &[Launch<'a>], variant: &Variant) -> Option<&'a str> {
    let wanted = variant.source.as_ref()?.file_name();
    let sources = launches.iter().filter_map(|launch| launch.get("source")).flat_map(Node::items);
    let mut names = sources.filter_map(|source| source_name(source).ok());
    names.clone().find(|name| Path::new(name).file_name() == wanted).or(names.next())
}

impl<'a> Planner<'a> {
    fn step(
        &mut self,
        launch: Launch<'a>,
        program: usize,
        analysed: &AnalysedProgram,
        toolchain: &dyn Toolchain,
    ) -> Result<PlannedLaunch> {
        let scope = Scope::new(self.file, self.variant, analysed, toolchain);
        let kernel = self.variant.kernel.clone().map(|name| Node::unwritten(Value::Text(name)));
        let signature = analysed.signature(kernel.as_ref().or(launch.get("kernel")), launch.own)?;
        if let Some(error) = &analysed.first_error
            && signature.parameters.iter().any(|parameter| matches!(parameter.kind, Kind::Other))
        {
            return Err(error.clone().into());
        }
        let arguments = self
            .arguments(launch, signature, &scope)
            .map_err(|mistake| mistake.note(format!("the kernel is `{}`", signature.text())))?;
        self.note_usage(signature, &arguments);
        let [offset, global, local] = self.sizes(launch, signature, &scope)?;
        Ok(PlannedLaunch {
            program,
            kernel: signature.kernel.clone(),
            offset,
            global,
            local,
            arguments,
        })
    }

    fn sizes(
        &self,
        launch: Launch,
        signature: &Signature,
        scope: &Scope,
    ) -> Result<[Vec<usize>; 3]> {
        let [global, local] = [&self.variant.global, &self.variant.local].map(|given| {
            let sizes = given.as_ref()?.iter().map(|it| Node::unwritten(Value::Text(it.clone())));
            Some(Node::unwritten(Value::List(sizes.collect())))
        });
        let global =
            global.as_ref().map_or_else(|| launch.require("global", "global = [1024]"), Ok)?;
        let dimensions = global.items().len();
        if !(1..=3).contains(&dimensions) {
            return Err(global.mistake(format!("a launch has 1 to 3 dimensions, not {dimensions}")));
        }
        let read = |key, node: Option<&Node>, least| {
            let Some(node) = node else { return Ok(Vec::new()) };
            match node.items().len() {
                given if given == 0 || given == dimensions => {
                    node.items().iter().map(|size| scope.size(size, least)).collect()
                }
                given => Err(node.mistake(format!(
                    "`{key}` must have as many dimensions as `global`, {dimensions}, not {given}"
                ))),
            }
        };
        let written = local.as_ref().or(launch.get("local"));
        let is_auto =
            |sizes: &&Node| matches!(sizes.items(), [only] if matches!(only.text(), Ok("auto")));
        let mut local: Vec<usize> = read("local", written.filter(|it| !is_auto(it)), 1)?;
        if let Some(required) = signature.group_size.map(|sizes| sizes.map(|size| size as usize)) {
            if local.is_empty() {
                local = required[..dimensions].to_vec();
            }
            if !local.iter().chain(&[1, 1]).take(3).eq(&required) {
                let kernel = &signature.kernel;
                let message = format!("`{kernel}` requires groups of {required:?}, not {local:?}");
                return Err(written.unwrap_or(global).mistake(message));
            }
        }
        Ok([read("offset", launch.get("offset"), 0)?, read("global", Some(global), 1)?, local])
    }
}
