//! Declarators: a name inside pointers, arrays and parameter lists.

use clinic_syntax::{Keyword, TokenKind};
use smallvec::SmallVec;

use super::specifiers::qualifier;
use super::{Parsed, Parser};
use crate::check::{Declaration, StorageClass};
use crate::codes::INVALID_DECLARATION;
use crate::dialect::BLOCKS;
use crate::tree::{Declarator, Expr, Role, Variable};
use crate::types::{Qualifiers, Type};
use crate::{Id, List};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Required,
    /// In a parameter.
    Optional,
    /// In a type name.
    Absent,
}

#[derive(Clone, Copy)]
enum Derivation {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<Id<Expr>>),
    Function { parameters: List<Id<Variable>>, is_variadic: bool },
}

/// From the name outwards, each with its first token.
type Derivations = SmallVec<[(Derivation, u32); 4]>;

impl Parser<'_> {
    pub(super) fn declarator(&mut self, base: &Declaration, naming: Naming) -> Parsed<Declaration> {
        let mut declaration = Declaration { name: self.no_name(), ..*base };
        let (start, mut derivations) = (self.position, Derivations::new());
        self.derivations(&mut declaration, naming, &mut derivations)?;
        if self.keyword() == Some(Keyword::Asm) && naming == Naming::Required {
            self.bump();
            self.parenthesised(Self::string)?;
        }
        self.attributes(&mut declaration.attributes)?;
        if declaration.attributes.lanes.or(declaration.attributes.vector_size).is_some() {
            declaration.ty = self.check.vector_of(
                declaration.ty,
                declaration.attributes,
                declaration.name.token,
            );
        }
        for &(derivation, token) in derivations.iter().rev() {
            let ty = declaration.ty;
            declaration.parameters = None;
            if !matches!(derivation, Derivation::Array(_)) {
                (declaration.is_size, declaration.type_alignment) = (false, None);
            }
            declaration.ty = match derivation {
                Derivation::Pointer(qualifiers) => {
                    self.check.pointer_to(ty, token).with(qualifiers)
                }
                Derivation::Block(qualifiers) => self.check.block_of(ty, token).with(qualifiers),
                Derivation::Array(length) => self.check.array_of(ty, length, token),
                Derivation::Function { parameters, is_variadic } => {
                    declaration.parameters = Some(parameters);
                    self.check.function_of(ty, parameters, is_variadic, token - 1)
                }
            };
        }
        let Declaration { name, specifiers, type_word, typedef, ty, parameters, .. } = declaration;
        self.check.tree.declarators.push(Declarator {
            name,
            role: match naming {
                _ if base.is(StorageClass::Typedef) => Role::Typedef,
                Naming::Required => Role::Object,
                Naming::Optional => Role::Parameter,
                Naming::Absent => Role::TypeName,
            },
            specifiers,
            type_word,
            typedef,
            tokens: self.since(start),
            base: base.ty,
            ty,
            is_realigned: base.type_alignment.is_some(),
            parameters,
        });
        Ok(declaration)
    }

    fn derivations(
        &mut self,
        declaration: &mut Declaration,
        naming: Naming,
        derivations: &mut Derivations,
    ) -> Parsed<()> {
        if self.at(TokenKind::Star) || (self.at(TokenKind::Caret) && self.check.dialect.has(BLOCKS))
        {
            let derive =
                if self.at(TokenKind::Star) { Derivation::Pointer } else { Derivation::Block };
            let token = self.bump();
            let qualifiers = self.qualifiers(declaration, naming)?;
            self.nested(|this| this.derivations(declaration, naming, derivations))?;
            derivations.push((derive(qualifiers), token));
            return Ok(());
        }
        if self.at(TokenKind::OpenParen) && (naming == Naming::Required || !self.at_parameters()) {
            self.parenthesised(|this| {
                this.attributes(&mut declaration.attributes)?;
                this.derivations(declaration, naming, derivations)
            })?;
        } else if naming == Naming::Required
            || (naming == Naming::Optional
                && self.at(TokenKind::Identifier)
                && self.keyword() != Some(Keyword::Attribute))
        {
            declaration.name = self.name("a name").inspect_err(|_| {
                self.check.lost_names +=
                    u32::from(matches!(self.token.kind, TokenKind::Equal | TokenKind::OpenBracket))
            })?;
        } else {
            declaration.name = self.no_name();
        }
        loop {
            let token = self.position;
            let derivation = match self.token.kind {
                TokenKind::OpenBracket => self.array(declaration, naming)?,
                TokenKind::OpenParen => {
                    let (parameters, is_variadic) = self.parameters()?;
                    Derivation::Function { parameters, is_variadic }
                }
                _ => return Ok(()),
            };
            derivations.push((derivation, token));
        }
    }

    /// Whether a `(` opens a parameter list, rather than a declarator in parentheses.
    fn at_parameters(&self) -> bool {
        matches!(self.peek(1).kind, TokenKind::CloseParen | TokenKind::Ellipsis) || self.at_type(1)
    }

    fn qualifiers(&mut self, declaration: &mut Declaration, naming: Naming) -> Parsed<Qualifiers> {
        let mut qualifiers = Qualifiers::NONE;
        loop {
            match self.keyword() {
                Some(Keyword::Attribute) => self.attributes(&mut declaration.attributes)?,
                Some(keyword) if qualifier(keyword).is_some() => {
                    if naming != Naming::Absent && self.at_misused_keyword() {
                        return Ok(qualifiers);
                    }
                    let token = self.bump();
                    qualifiers = self.add_qualifier(qualifiers, keyword, token);
                }
                _ => return Ok(qualifiers),
            }
        }
    }

    fn array(&mut self, declaration: &mut Declaration, naming: Naming) -> Parsed<Derivation> {
        self.bump();
        if naming == Naming::Optional {
            self.eat_keyword(Keyword::Static);
            self.qualifiers(declaration, Naming::Absent)?;
            self.eat_keyword(Keyword::Static);
        }
        let length = if self.at(TokenKind::CloseBracket) {
            None
        } else {
            Some(self.nested(Self::assignment)?)
        };
        self.expect(TokenKind::CloseBracket).map(|()| Derivation::Array(length))
    }

    /// A parameter list in parentheses, and whether it ends in `...`.
    pub(super) fn parameters(&mut self) -> Parsed<(List<Id<Variable>>, bool)> {
        let mut parameters = SmallVec::<[_; 16]>::new();
        let is_variadic = self.scoped(|this| {
            this.parenthesised(|this| {
                while !(parameters.is_empty() && this.at(TokenKind::CloseParen)) {
                    if !parameters.is_empty() && this.eat(TokenKind::Ellipsis) {
                        return Ok(true);
                    }
                    let parameter = this.parameter()?;
                    let is_lone_void = parameter.ty == Type::VOID
                        && parameter.name.symbol == clinic_syntax::Symbol::EMPTY;
                    if is_lone_void && parameters.is_empty() && this.at(TokenKind::CloseParen) {
                        break;
                    }
                    parameters.push(this.check.declare_parameter(&parameter));
                    if !this.eat(TokenKind::Comma) {
                        break;
                    }
                }
                Ok(false)
            })
        })?;
        Ok((self.check.tree.variable_lists.extend(parameters), is_variadic))
    }

    fn parameter(&mut self) -> Parsed<Declaration> {
        if !self.at_type(0) && !self.at_name() {
            return Err(self.expected("a parameter"));
        }
        let base = self.specifiers()?.base;
        self.declarator(&base, Naming::Optional)
    }

    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        Ok(self.aligned_type_name()?.0)
    }

    /// With the alignment that a typedef gives it, if any.
    pub(super) fn aligned_type_name(&mut self) -> Parsed<(Type, Option<u32>)> {
        if !self.at_type(0) && !self.at_unknown_type(0) {
            return Err(self.expected("a type"));
        }
        let base = self.specifiers()?.base;
        if let Some(token) = base.storage.map(|(_, token)| token).or(base.inline).or(base.kernel) {
            self.check.complain(
                INVALID_DECLARATION,
                token,
                format!("`{}` is not part of a type", self.check.spelling(token)),
            );
        }
        let declaration = self.declarator(&base, Naming::Absent)?;
        Ok((declaration.ty, declaration.type_alignment))
    }
}
