//! `#include`: naming, finding and entering a header.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Directive, DirectiveKind, Preprocessor, span_of};
use crate::codes::{C_HEADER, INVALID_DIRECTIVE, MISSING_INCLUDE};
use crate::{Diagnostic, InclusionId, Loc, Position, Source, Span, Token, TokenKind, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// `"name"`: beside the including file first.
    Quoted,
    /// `<name>`
    Angled,
    /// `#include_next`: past the including file itself.
    Next,
}

/// Headers of the C library that people include out of habit.
const C_LIBRARY: &[&str] = &[
    "assert.h",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "cstdlib",
    "cstring",
    "float.h",
    "inttypes.h",
    "limits.h",
    "math.h",
    "stdalign.h",
    "stdbool.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "tgmath.h",
];

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, directive: Token, operands: &[Token], position: Position) {
        let span = span_of(operands, directive.loc);
        let named = self.header_name(operands).or_else(|| {
            let expanded = self.expand_all(operands);
            self.header_name(&expanded)
        });
        let Some((name, search)) = named else {
            if let Some(&stray) = operands.first().filter(|token| token.kind == TokenKind::Invalid)
            {
                self.report_stray(stray);
            }
            return self.stop(Diagnostic::error(
                MISSING_INCLUDE,
                span,
                "expected `\"file\"` or `<file>` after `#include`",
            ));
        };
        let search = if self.text(directive) == "include_next" { Search::Next } else { search };
        let entered = self.open_header(&name, search, span);
        self.output.directives.push(Directive { kind: DirectiveKind::Include(entered), position });
        if let Some(inclusion) = entered {
            self.enter(inclusion);
        }
    }

    pub(super) fn has_include(&mut self, operands: &[Token], at: Loc) -> bool {
        let Some((name, search)) = self.header_name(operands) else {
            self.report(Diagnostic::error(
                INVALID_DIRECTIVE,
                at,
                "`__has_include` takes `\"file\"` or `<file>`",
            ));
            return false;
        };
        !matches!(self.find_header(&name, search), Ok(None))
    }

    fn header_name(&self, tokens: &[Token]) -> Option<(String, Search)> {
        let (&first, rest) = tokens.split_first()?;
        match first.kind {
            TokenKind::String => Some((
                self.text(first).strip_prefix('"')?.strip_suffix('"')?.to_owned(),
                Search::Quoted,
            )),
            TokenKind::Less => {
                let end = rest.iter().position(|token| token.kind == TokenKind::Greater)?;
                Some((self.join(&rest[..end]), Search::Angled))
            }
            _ => None,
        }
    }

    /// Gives a header its locations. `None` if it is to be read only once and has been, or on a mistake.
    pub(super) fn open_header(
        &mut self,
        name: &str,
        search: Search,
        span: Span,
    ) -> Option<InclusionId> {
        let header = match self.find_header(name, search) {
            Ok(Some(header)) => header,
            Ok(None) if C_LIBRARY.contains(&name) => {
                let foreign = Diagnostic::error(
                    C_HEADER,
                    span,
                    format!("`{name}` is a header of C, not of OpenCL C"),
                );
                self.report(foreign.help("remove this line: OpenCL C has no C library, and its own types and functions are built in"));
                return None;
            }
            Ok(None) => {
                self.stop(self.not_found(name, search, span));
                return None;
            }
            Err(error) => {
                self.stop(Diagnostic::error(
                    MISSING_INCLUDE,
                    span,
                    format!("cannot read `{name}`: {error}"),
                ));
                return None;
            }
        };
        if !self.read_once.is_empty()
            && self.read_once.contains(&self.workspace.files.canonical(header.path()))
        {
            return None;
        }
        let excess = if self.open_files.len() > limits::INCLUDE_DEPTH {
            format!(
                "includes are nested more than {} deep; does `{name}` include itself?",
                limits::INCLUDE_DEPTH
            )
        } else if self.output.map.inclusions().len() > limits::INCLUDES {
            format!("the program includes files more than {} times", limits::INCLUDES)
        } else if self.output.map.size() + header.text().len() > limits::PROGRAM_SIZE {
            format!(
                "the program and its includes are larger than {} MiB",
                limits::PROGRAM_SIZE >> 20
            )
        } else {
            return Some(self.output.map.include(header, Some(span)));
        };
        self.refuse(span, excess);
        None
    }

    /// The folders to search, in order. Drivers search the working folder too.
    fn folders(&self, search: Search) -> Vec<PathBuf> {
        let beside = self.open_files.last().and_then(|file| file.source.path().parent());
        let mut folders: Vec<_> = self
            .options
            .include_folders
            .iter()
            .map(|folder| PathBuf::from(&folder.path.text))
            .chain([PathBuf::new()])
            .collect();
        if self.habits.searches_working_folder_first {
            folders.rotate_right(1);
        }
        match (search, beside) {
            (Search::Quoted, Some(beside)) => folders.insert(0, beside.to_owned()),
            (Search::Next, Some(beside)) => {
                let own = folders.iter().position(|folder| folder == beside);
                folders.drain(..own.map_or(0, |own| own + 1));
            }
            _ => {}
        }
        folders
    }

    fn find_header(&mut self, name: &str, search: Search) -> io::Result<Option<Rc<Source>>> {
        for folder in self.folders(search) {
            let path = folder.join(name);
            if let Some(header) = self.workspace.header(path.strip_prefix(".").unwrap_or(&path))? {
                return Ok(Some(header));
            }
        }
        Ok(None)
    }

    fn not_found(&self, name: &str, search: Search, span: Span) -> Diagnostic {
        let missing =
            Diagnostic::error(MISSING_INCLUDE, span, format!("cannot find the file `{name}`"));
        let mut searched = Vec::new();
        for folder in self.folders(search) {
            let is_working = folder == Path::new("") || folder == Path::new(".");
            let folder = if is_working {
                "the working folder".to_owned()
            } else {
                format!("`{}`", folder.display())
            };
            if !searched.contains(&folder) {
                searched.push(folder);
            }
        }
        missing.note(format!("searched {}", searched.join(", "))).help("name its folder with `-I`")
    }
}
