//! Binds a launch's arguments to its kernel's parameters.

use std::collections::BTreeSet;

use super::Argument;
use super::launch::{Launch, Planner};
use super::scope::Scope;
use crate::error::Result;
use crate::image::geometry;
use crate::keys::misplaced;
use crate::node::{Entry, Node, Value};
use crate::signature::{Kind, Parameter, Signature};
use crate::{DataType, Sampler};

fn find<'a>(entries: impl IntoIterator<Item = &'a Entry>, key: &str) -> Option<&'a Entry> {
    entries.into_iter().find(|entry| entry.key == key)
}

impl<'a> Planner<'a> {
    pub(super) fn arguments(
        &mut self,
        launch: Launch<'a>,
        signature: &Signature,
        scope: &Scope,
    ) -> Result<Vec<(String, Argument)>> {
        let own = launch.own.entries_of("arguments")?;
        let names: Vec<_> = signature.parameters.iter().map(|it| it.name.as_str()).collect();
        let earlier = self.baseline.and_then(|plan| plan.steps.get(self.plan.steps.len()));
        let stray = own.iter().find(|entry| !names.contains(&entry.key.as_str()));
        if let Some(entry @ Entry { key, .. }) = stray.filter(|_| earlier.is_none()) {
            let message = format!("`{}` has no parameter named `{key}`", signature.kernel);
            let unknown = || entry.mistake(message).suggest(key, "parameters", &names);
            return Err(misplaced(entry).unwrap_or_else(unknown));
        }
        let mut arguments = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let Parameter { name, declaration, kind, .. } = parameter;
            let former =
                earlier.and_then(|step| step.arguments.get(index)).map(|(name, _)| &**name);
            let mut keys = [&**name].into_iter().chain(former.filter(|it| !names.contains(it)));
            let entry = keys.find_map(|key| self.named(own, key, None)).ok_or_else(|| {
                (launch.own.get("arguments").unwrap_or(launch.own))
                    .mistake(format!("no argument is given for `{declaration}`"))
                    .help(format!("add one like `{name} = {}`", example(kind)))
            })?;
            arguments.push((name.clone(), self.argument(entry, parameter, own, scope)?));
        }
        Ok(arguments)
    }

    /// Records in each memory how this launch reads and writes it.
    pub(super) fn note_usage(&mut self, signature: &Signature, arguments: &[(String, Argument)]) {
        let was_written = Vec::from_iter(self.plan.memories.iter().map(|it| it.is_written));
        for (Parameter { kind, usage, .. }, (_, argument)) in
            signature.parameters.iter().zip(arguments)
        {
            let (&Argument::Memory(index) | &Argument::Part(index, _)) = argument else { continue };
            let memory = &mut self.plan.memories[index];
            let is_writable = matches!(
                kind,
                Kind::Buffer { is_writable: true, .. } | Kind::Image { is_writable: true, .. }
            );
            let is_read = usage.is_read || usage.escapes || (!is_writable && usage.is_written);
            memory.is_read |= is_read && !was_written[index];
            memory.is_updated |= usage.is_updated && !was_written[index];
            memory.is_written |= is_writable && (usage.is_written || usage.escapes);
            if let Kind::Buffer { element, is_writable: true } = kind {
                memory.may_use_padding |=
                    signature.reaches_padding || element.as_ref() != Some(&memory.element);
            }
        }
    }

    /// The launch's own argument of this name, or else what the file shares under it.
    fn named(&mut self, own: &'a [Entry], key: &str, except: Option<&Entry>) -> Option<&'a Entry> {
        let entries = own.iter().chain(self.shared.iter().copied());
        let entry =
            find(entries.filter(|it| except.is_none_or(|not| !std::ptr::eq(*it, not))), key)?;
        self.used.push(entry);
        Some(entry)
    }

    fn argument(
        &mut self,
        entry: &'a Entry,
        parameter: &Parameter,
        own: &'a [Entry],
        scope: &Scope,
    ) -> Result<Argument> {
        let (node, Parameter { name, declaration, kind, .. }) = (&entry.node, parameter);
        let misfit = |what: &str| {
            node.mistake(format!("`{declaration}` takes {what}"))
                .help(format!("write it like `{name} = {}`", example(kind)))
        };
        let is_table = matches!(node.value, Value::Table(_));
        let is_number =
            matches!(node.value, Value::Integer(_) | Value::Float(_) | Value::Boolean(_));
        match kind {
            Kind::Value(ty) if is_table && ty.scalar().is_some() => {
                Err(misfit("a value, not a table"))
            }
            Kind::Value(ty) => scope.bytes(node, ty).map(Argument::Value),
            Kind::Sampler if is_table => Sampler::read(node).map(Argument::Sampler),
            Kind::Sampler => Err(misfit("a sampler")),
            Kind::Local(element) => {
                let element = element.as_ref().unwrap_or(&DataType::BYTE);
                let keys = ["local", "count", "bytes"];
                if !keys.iter().any(|key| node.get(key).is_some()) {
                    return Err(misfit("a size of local memory"));
                }
                node.allow("local memory", &keys)?;
                match node.entries()? {
                    [size] if size.key == "bytes" => scope.size(&size.node, 1),
                    [count] => Ok(scope.size(&count.node, 1)?.saturating_mul(element.size())),
                    _ => Err(node.mistake("the size is given twice")),
                }
                .map(Argument::Local)
            }
            Kind::Buffer { .. } if node.get("local").is_some() => {
                Err(misfit("a buffer, not local memory"))
            }
            Kind::Buffer { .. } if is_number => Err(misfit("a buffer, not a number")),
            Kind::Image { .. } if is_number => Err(misfit("an image, not a number")),
            Kind::Buffer { .. } if node.text().is_ok_and(|text| text == "null") => {
                Ok(Argument::Null)
            }
            Kind::Buffer { .. } | Kind::Image { .. } => {
                let origin = self.resolve(entry, node, own)?;
                match (kind, origin.node.get("buffer")) {
                    (Kind::Buffer { .. }, Some(whole)) => {
                        let whole = self.resolve(origin, whole, own)?;
                        let index = self.memory(whole, parameter, scope)?;
                        self.part(index, &origin.node, scope)
                    }
                    _ => self.memory(origin, parameter, scope).map(Argument::Memory),
                }
            }
            Kind::Other => Err(node.mistake(format!("a launch file cannot give `{declaration}`"))),
        }
    }

    /// If `node`, a part of `entry`, is a name, follows it to the entry that defines the memory. An
    /// unknown name with a dot or a slash is a file.
    fn resolve(
        &mut self,
        mut entry: &'a Entry,
        mut node: &'a Node,
        mut own: &'a [Entry],
    ) -> Result<&'a Entry> {
        for _ in 0..=own.len() + self.shared.len() {
            let Value::Text(name) = &node.value else { return Ok(entry) };
            // What the file shares under a name comes before another argument.
            let is_elsewhere = |it: &&Entry| it.key == *name && !std::ptr::eq(*it, entry);
            if self.shared.iter().any(is_elsewhere) {
                own = &[];
            }
            match self.named(own, name, Some(entry)) {
                Some(named) => (entry, node) = (named, &named.node),
                None if name.contains(['.', '/']) && std::ptr::eq(node, &entry.node) => {
                    return Ok(entry);
                }
                None => {
                    let others = own.iter().chain(self.shared.iter().copied());
                    let names = others.map(|it| &*it.key).filter(|it| *it != entry.key);
                    let names = Vec::from_iter(BTreeSet::from_iter(names));
                    let message = format!("no buffer or image is named `{name}`");
                    return Err(node.mistake(message).suggest(name, "names", &names));
                }
            }
        }
        Err(node.mistake("these names lead to each other, and to no buffer"))
    }

    /// The index of the memory that `origin` defines. Its first use settles its type.
    fn memory(&mut self, origin: &'a Entry, parameter: &Parameter, scope: &Scope) -> Result<usize> {
        let index = match self.origins.iter().position(|it| std::ptr::eq(*it, origin)) {
            Some(index) => index,
            None => {
                let name = match find(self.origins.iter().copied(), &origin.key) {
                    Some(_) => format!("{}-{}", origin.key, self.plan.steps.len() + 1),
                    None => origin.key.clone(),
                };
                let like =
                    self.baseline.and_then(|it| it.memories.iter().find(|it| it.name == name));
                self.plan.memories.push(match &parameter.kind {
                    Kind::Buffer { element, .. } => {
                        let element = like.map(|memory| &memory.element).or(element.as_ref());
                        scope.buffer(&name, &origin.node, element)?
                    }
                    Kind::Image { image, .. } => scope.image(&name, &origin.node, *image)?,
                    _ => unreachable!("only buffers and images are memories"),
                });
                self.origins.push(origin);
                self.origins.len() - 1
            }
        };
        let memory = &mut self.plan.memories[index];
        let (wanted, is_writable) = match parameter.kind {
            Kind::Image { image, is_writable } => {
                (geometry(image).map(|(kind, _)| kind), is_writable)
            }
            ref kind => (None, matches!(kind, Kind::Buffer { is_writable: true, .. })),
        };
        if memory.image.map(|image| image.kind) != wanted {
            let (name, declaration) = (&origin.key, &parameter.declaration);
            return Err(
                origin.mistake(format!("`{name}` is of another kind than `{declaration}` takes"))
            );
        }
        memory.is_output |= is_writable;
        Ok(index)
    }

    fn part(&self, index: usize, node: &Node, scope: &Scope) -> Result<Argument> {
        node.allow("a part of a buffer", &["buffer", "offset", "count", "bytes"])?;
        let whole = &self.plan.memories[index];
        let start = node.get("offset").map_or(Ok(0), |offset| scope.size(offset, 0))?;
        let end =
            scope.count(node, &whole.element)?.map_or(whole.count, |it| start.saturating_add(it));
        if start >= end || end > whole.count {
            let (name, count) = (&whole.name, whole.count);
            return Err(node.mistake(format!(
                "this part does not lie within the {count} elements of `{name}`"
            )));
        }
        let size = whole.element.size();
        Ok(Argument::Part(index, start * size..end * size))
    }

    /// Refuses an entry that no launch uses, since its `expect` would seem to hold without being
    /// checked.
    pub(super) fn check_all_used(&self) -> Result<()> {
        let is_unused = |entry: &&&Entry| !self.used.iter().any(|it| std::ptr::eq(*it, **entry));
        match self.shared.iter().find(is_unused).filter(|_| self.baseline.is_none()) {
            Some(entry) => Err(entry.mistake(format!("no launch uses `{}`", entry.key))),
            None => Ok(()),
        }
    }
}

fn example(kind: &Kind) -> String {
    match kind {
        Kind::Value(ty) => example_value(ty),
        Kind::Buffer { is_writable: true, .. } => "{ count = 1024 }".to_owned(),
        Kind::Buffer { .. } => "{ count = 1024, seed = 1 }".to_owned(),
        Kind::Local(_) => "{ local = 64 }".to_owned(),
        Kind::Image { image, .. } => {
            let keys = geometry(*image).map(|(_, keys)| keys).unwrap_or_default();
            let sizes: String = keys.iter().map(|key| format!("{key} = 64, ")).collect();
            format!("{{ {sizes}format = \"float\", seed = 1 }}")
        }
        Kind::Sampler => "{ addressing = \"clamp\", filter = \"nearest\" }".to_owned(),
        Kind::Other => "...".to_owned(),
    }
}

fn example_value(ty: &DataType) -> String {
    match ty {
        DataType::Vector(scalar, 1) => if scalar.is_float() { "1.0" } else { "1" }.to_owned(),
        &DataType::Vector(scalar, lanes) => {
            format!(
                "[{}]",
                vec![example_value(&DataType::Vector(scalar, 1)); lanes.into()].join(", ")
            )
        }
        DataType::Array(..) => "0".to_owned(),
        DataType::Record(record) => {
            let members =
                record.distinct().map(|(name, _, ty)| format!("{name} = {}", example_value(ty)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
    }
}
