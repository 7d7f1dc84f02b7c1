//! The words before a declarator: storage, qualifiers and the base type.

use clinic_syntax::{Diagnostic, Keyword, TokenKind};

use super::words::Words;
use super::{Parsed, Parser};
use crate::Cause;
use crate::check::{Attributes, Declaration, Entity, StorageClass};
use crate::codes::{IMPLICIT_INT, INVALID_DECLARATION, UNAVAILABLE};
use crate::dialect::{PIPES, READ_WRITE_IMAGES};
use crate::tree::Name;
use crate::types::{Access, Image, Qualifiers, Scalar, Space, TagKind, Type, TypeKind};

pub(super) struct Specifiers {
    /// What every declarator of the declaration starts from.
    pub(super) base: Declaration,
    /// A `struct`, `union` or `enum` was written here, so a declarator is not needed.
    pub(super) has_tag: bool,
    /// `__auto_type`: the initializer gives the type.
    pub(super) is_inferred: bool,
}

/// The qualifier that a keyword stands for.
#[inline]
pub(super) fn qualifier(keyword: Keyword) -> Option<Qualifiers> {
    Some(match keyword {
        Keyword::Const => Qualifiers::CONST,
        Keyword::Volatile => Qualifiers::VOLATILE,
        Keyword::Restrict => Qualifiers::RESTRICT,
        Keyword::Private => Space::Private.into(),
        Keyword::Global => Space::Global.into(),
        Keyword::Local => Space::Local.into(),
        Keyword::Constant => Space::Constant.into(),
        Keyword::Generic => Space::Generic.into(),
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether specifiers begin `ahead` tokens on.
    #[inline]
    pub(super) fn at_type(&self, ahead: u32) -> bool {
        let token = self.peek(ahead);
        match token.keyword().filter(|&keyword| self.is_reserved(keyword, ahead)) {
            Some(keyword) => keyword.is_specifier(),
            None => matches!(self.check.names.get(token.symbol), Some(Entity::Typedef { .. })),
        }
    }

    /// Whether the name `ahead` tokens on is declared nowhere and stands where a type would.
    pub(super) fn at_unknown_type(&self, ahead: u32) -> bool {
        use TokenKind::{
            CloseParen, Comma, Equal, Identifier, OpenBracket, OpenParen, Semicolon, Star,
        };
        let token = self.peek(ahead);
        if token.kind != Identifier
            || token.keyword().is_some()
            || self.check.names.get(token.symbol).is_some()
        {
            return false;
        }
        let stars = (ahead + 1..).take_while(|&ahead| self.peek(ahead).kind == Star).count() as u32;
        let (next, after) = (self.peek(ahead + 1 + stars), self.peek(ahead + 2 + stars));
        match next.keyword() {
            Some(keyword) => keyword.is_specifier() && keyword != Keyword::Attribute,
            None if stars == 0 => next.kind == Identifier,
            None => {
                next.kind == CloseParen
                    || (next.kind == Identifier
                        && matches!(
                            after.kind,
                            Equal | Semicolon | Comma | CloseParen | OpenParen | OpenBracket
                        ))
            }
        }
    }

    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let start = self.position;
        let base = Declaration {
            name: self.no_name(),
            ty: Type::ERROR,
            specifiers: start.into(),
            type_word: start,
            typedef: None,
            storage: None,
            kernel: None,
            inline: None,
            is_size: false,
            type_alignment: None,
            parameters: None,
            attributes: Attributes::default(),
        };
        let mut specifiers = Specifiers { base, has_tag: false, is_inferred: false };
        let mut words = Words::default();
        while self.at(TokenKind::Identifier) && !self.lacks_semicolon {
            if !words.has_type() {
                specifiers.base.type_word = self.position;
            }
            match self.keyword() {
                Some(keyword)
                    if words.has_type()
                        && (self.peek(1).kind != TokenKind::CloseParen
                            || !matches!(keyword, Keyword::Private | Keyword::Generic))
                        && self.at_misused_keyword() =>
                {
                    break;
                }
                Some(keyword) if keyword.is_specifier() => {
                    self.specifier(keyword, &mut words, &mut specifiers)?
                }
                None if !words.has_type()
                    && let Some(Entity::Typedef { ty, is_size, aligned, token }) =
                        self.check.names.get(self.token.symbol) =>
                {
                    (words.named, words.is_typedef) = (Some(ty), true);
                    (specifiers.base.is_size, specifiers.base.type_alignment) = (is_size, aligned);
                    specifiers.base.typedef = token;
                    let word = self.bump_name();
                    if token.is_none() && self.check.lacks_vector(ty) {
                        self.check.require_half(&format!("the type {}", self.check.show(ty)), word);
                    }
                }
                None if self.at_type(0)
                    && self.peek(1).kind == TokenKind::Identifier
                    && self.peek(1).keyword().is_none() =>
                {
                    words.is_invalid = true;
                    self.bump();
                }
                None if !words.has_type() && self.at_unknown_type(0) => {
                    self.unknown_specifier(&mut words, &mut specifiers)?;
                }
                _ => break,
            }
        }
        words.qualifiers = words
            .qualifiers
            .and(specifiers.base.attributes.space.map_or(Qualifiers::NONE, Qualifiers::from));
        specifiers.base.ty = self.base_type(&words, start);
        specifiers.base.specifiers = self.since(start);
        Ok(specifiers)
    }

    /// Reports an unknown word, and goes on with what was probably meant.
    #[cold]
    fn unknown_specifier(&mut self, words: &mut Words, specifiers: &mut Specifiers) -> Parsed<()> {
        self.check.unknown_type(Name { symbol: self.token.symbol, token: self.position });
        // Of two unknown words, the first is a macro such as `INLINE`.
        if !self.at_type(1) && !self.at_unknown_type(1) {
            words.named = Some(Type::ERROR);
        } else if let Some(meant) = Keyword::closest(self.check.text(self.token.symbol))
            && (matches!(meant, Keyword::Typedef | Keyword::Kernel) || qualifier(meant).is_some())
        {
            return self.specifier(meant, words, specifiers);
        }
        self.bump();
        Ok(())
    }

    fn specifier(
        &mut self,
        keyword: Keyword,
        words: &mut Words,
        specifiers: &mut Specifiers,
    ) -> Parsed<()> {
        let base = &mut specifiers.base;
        if keyword == Keyword::Attribute {
            return self.attributes(&mut base.attributes);
        }
        let token = self.bump();
        let arithmetic = |words: &mut Words, scalar| {
            words.is_invalid |= words.arithmetic.replace(scalar).is_some()
        };
        let named = |words: &mut Words, ty| words.is_invalid |= words.named.replace(ty).is_some();
        match keyword {
            Keyword::Typedef => self.storage_class(StorageClass::Typedef, token, base),
            Keyword::Extern => self.storage_class(StorageClass::Extern, token, base),
            Keyword::Static => self.storage_class(StorageClass::Static, token, base),
            Keyword::Auto | Keyword::Register => {
                self.storage_class(StorageClass::Automatic, token, base)
            }
            Keyword::Inline | Keyword::Noreturn => base.inline = Some(token),
            Keyword::Kernel => base.kernel = Some(token),
            Keyword::Alignas => {
                base.attributes.packing.aligned =
                    base.attributes.packing.aligned.max(self.parenthesised(Self::alignment)?)
            }
            Keyword::ReadOnly => self.access(Access::Read, token, words),
            Keyword::WriteOnly => self.access(Access::Write, token, words),
            Keyword::ReadWrite => self.access(Access::ReadWrite, token, words),
            Keyword::Pipe => words.pipe = Some(token),
            Keyword::Signed | Keyword::Unsigned => {
                let is_unsigned = keyword == Keyword::Unsigned;
                words.is_invalid |= words.is_unsigned.replace(is_unsigned) == Some(!is_unsigned);
            }
            Keyword::Short => words.is_short = true,
            Keyword::Long => words.longs = words.longs.saturating_add(1),
            Keyword::Bool => arithmetic(words, Scalar::Bool),
            Keyword::Char => arithmetic(words, Scalar::Char),
            Keyword::Int => arithmetic(words, Scalar::Int),
            Keyword::Int128 => arithmetic(words, Scalar::LongLong),
            Keyword::Half => arithmetic(words, Scalar::Half),
            Keyword::Float => arithmetic(words, Scalar::Float),
            Keyword::Double => {
                if !self.check.dialect.has_double
                    && self.check.forgive(self.tokens[token as usize].symbol)
                {
                    let missing = self.check.error(
                        UNAVAILABLE,
                        token,
                        "the type `double` needs the extension cl_khr_fp64",
                    );
                    self.check.report_cause(missing, Cause::Double);
                }
                arithmetic(words, Scalar::Double);
            }
            Keyword::Void => named(words, Type::VOID),
            Keyword::Image => {
                let image =
                    Image::ALL.into_iter().find(|image| image.name() == self.check.spelling(token));
                named(
                    words,
                    self.check
                        .types
                        .intern(TypeKind::Image(image.unwrap_or(Image::D2), Access::Read)),
                );
            }
            Keyword::Struct | Keyword::Union | Keyword::Enum => {
                specifiers.has_tag = true;
                let kind = match keyword {
                    Keyword::Struct => TagKind::Struct,
                    Keyword::Union => TagKind::Union,
                    _ => TagKind::Enum,
                };
                named(words, self.nested(|this| this.tag(kind))?);
            }
            Keyword::Typeof => named(words, self.parenthesised(Self::type_or_expression)?),
            Keyword::Atomic => {
                let value = self.parenthesised(Self::type_name)?.unqualified();
                named(words, self.check.types.intern(TypeKind::Atomic(value)));
            }
            Keyword::AutoType => {
                specifiers.is_inferred = true;
                named(words, Type::INT);
            }
            _ => words.qualifiers = self.add_qualifier(words.qualifiers, keyword, token),
        }
        Ok(())
    }

    pub(super) fn add_qualifier(
        &mut self,
        qualifiers: Qualifiers,
        keyword: Keyword,
        token: u32,
    ) -> Qualifiers {
        let added = qualifier(keyword).unwrap_or_default();
        if let Some(space) = added.space() {
            self.check.allow_space(space, token);
            self.check.qualify(Type::INT.with(qualifiers), added, token);
        }
        qualifiers.and(added)
    }

    fn storage_class(&mut self, class: StorageClass, token: u32, base: &mut Declaration) {
        self.check.allow_storage_class(class, token);
        if let Some((_, earlier)) =
            base.storage.replace((class, token)).filter(|&(earlier, _)| earlier != class)
        {
            let message = format!(
                "nothing can be both `{}` and `{}`",
                self.check.spelling(earlier),
                self.check.spelling(token)
            );
            self.check.complain(INVALID_DECLARATION, token, message);
        }
    }

    fn access(&mut self, access: Access, token: u32, words: &mut Words) {
        if words.access.replace((access, token)).is_some_and(|(earlier, _)| earlier != access) {
            self.check.complain(
                INVALID_DECLARATION,
                token,
                "an image or a pipe has one access qualifier",
            );
        }
    }

    fn base_type(&mut self, words: &Words, start: u32) -> Type {
        let Some(mut ty) = words.ty() else {
            if words.named != Some(Type::ERROR) {
                let invalid = self.check.error(
                    INVALID_DECLARATION,
                    self.since(start),
                    "these type specifiers cannot be combined",
                );
                self.check.report(invalid.help("is a `;` or a name missing between them?"));
            }
            return Type::ERROR;
        };
        if !words.has_type() && !self.at(TokenKind::Semicolon) && !self.at(TokenKind::Invalid) {
            let new = if self.check.dialect.is_clang(16..) {
                Diagnostic::error
            } else {
                Diagnostic::warning
            };
            let implicit =
                new(IMPLICIT_INT, self.check.span(self.position), "this declaration has no type");
            self.check.report(implicit.help("write `int` if that is meant"));
        }
        if let Some(token) = words.pipe {
            if !self.check.dialect.has(PIPES) {
                self.check.complain(UNAVAILABLE, token, format!("pipes need the feature {PIPES}"));
            }
            ty = self.check.types.intern(TypeKind::Pipe(ty.unqualified(), Access::Read));
        }
        if let Some((access, token)) = words.access {
            if words.is_typedef
                && matches!(self.check.types.kind(ty), TypeKind::Image(_, own) if own != access)
            {
                let message = "the typedef has given this image another access qualifier";
                self.check.report(
                    self.check
                        .error(INVALID_DECLARATION, token, message)
                        .note("one that names none is `read_only`"),
                );
            }
            ty = self.with_access(ty, access, token);
        }
        self.check.qualify(ty, words.qualifiers, start)
    }

    fn with_access(&mut self, ty: Type, access: Access, token: u32) -> Type {
        let kind = match self.check.types.kind(ty) {
            TypeKind::Error => return ty,
            TypeKind::Image(image, _) => TypeKind::Image(image, access),
            TypeKind::Pipe(packet, _) if access != Access::ReadWrite => {
                TypeKind::Pipe(packet, access)
            }
            _ => {
                let message =
                    format!("{} cannot be `{}`", self.check.show(ty), self.check.spelling(token));
                let help = "remove it: access qualifiers are for images and pipes, and `const` marks a buffer that is only read";
                let misplaced = self.check.error(INVALID_DECLARATION, token, message).help(help);
                self.check.report_cause(misplaced, Cause::Specifier(token));
                return ty;
            }
        };
        let dialect = self.check.dialect;
        if access == Access::ReadWrite && !dialect.has(READ_WRITE_IMAGES) {
            let missing = self.check.error(
                UNAVAILABLE,
                token,
                "`read_write` images need OpenCL C 2.0, or 3.0 with that feature",
            );
            self.check
                .report(missing.help("pass two images, one `read_only` and one `write_only`"));
        } else if kind == TypeKind::Image(Image::D3, Access::Write)
            && !dialect.has("cl_khr_3d_image_writes")
        {
            self.check.complain(
                UNAVAILABLE,
                token,
                "writing to a 3D image needs the extension cl_khr_3d_image_writes",
            );
        }
        self.check.types.intern(kind).with(ty.qualifiers())
    }

    /// The operand of `typeof`.
    fn type_or_expression(&mut self) -> Parsed<Type> {
        if self.at_type(0) {
            return self.type_name();
        }
        let expr = self.expression()?;
        let ty = self.check.type_of(expr);
        Ok(if ty.space() == Some(Space::Private) { ty.without_space() } else { ty })
    }
}
