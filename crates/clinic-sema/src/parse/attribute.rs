//! `__attribute__((...))`. Attributes that do not bear on types are read and ignored.

use clinic_syntax::{Keyword, TokenKind};

use super::{Parsed, Parser};
use crate::check::Attributes;
use crate::codes::INVALID_DECLARATION;
use crate::types::Space;

/// The alignment that `aligned` asks for when it names none.
const LARGEST_ALIGNMENT: u32 = 16;

impl Parser<'_> {
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        while self.token.keyword() == Some(Keyword::Attribute) {
            self.bump();
            self.parenthesised(|this| this.parenthesised(|this| this.attribute_list(attributes)))?;
        }
        Ok(())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        loop {
            if self.at(TokenKind::Identifier) {
                self.attribute(attributes)?;
            }
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let token = self.bump();
        let has_arguments =
            self.at(TokenKind::OpenParen) && self.peek(1).kind != TokenKind::CloseParen;
        match self.check.spelling(token).trim_matches('_') {
            "overloadable" => attributes.is_overloadable = true,
            "opencl_global" => attributes.space = Some(Space::Global),
            "opencl_local" => attributes.space = Some(Space::Local),
            "opencl_constant" => attributes.space = Some(Space::Constant),
            "opencl_private" => attributes.space = Some(Space::Private),
            "packed" => attributes.packing.is_packed = true,
            "aligned" => {
                let alignment = if has_arguments {
                    self.parenthesised(Self::alignment)?
                } else {
                    Some(LARGEST_ALIGNMENT)
                };
                attributes.packing.aligned = attributes.packing.aligned.max(alignment);
            }
            "ext_vector_type" => attributes.lanes = self.parenthesised(Self::positive_argument)?,
            "vector_size" => {
                attributes.vector_size = self.parenthesised(Self::positive_argument)?
            }
            name @ ("reqd_work_group_size" | "work_group_size_hint") => {
                let is_required = name == "reqd_work_group_size";
                attributes.for_kernel = Some(token);
                let size = self.parenthesised(|this| {
                    let mut size = [1; 3];
                    for (dimension, extent) in size.iter_mut().enumerate() {
                        if dimension > 0 {
                            this.expect(TokenKind::Comma)?;
                        }
                        *extent = this.positive_argument()?.unwrap_or(1);
                    }
                    Ok(size)
                })?;
                attributes.group_size = is_required.then_some(size).or(attributes.group_size);
            }
            "intel_reqd_sub_group_size" => {
                attributes.for_kernel = Some(token);
                attributes.sub_group_size = self.parenthesised(Self::positive_argument)?
            }
            "vec_type_hint" => {
                attributes.for_kernel = Some(token);
                let ty = self.parenthesised(Self::type_name)?;
                if self.check.types.lanes(ty).is_none() && !ty.is_error() {
                    self.check.complain(
                        INVALID_DECLARATION,
                        token,
                        "`vec_type_hint` takes a scalar or vector type",
                    );
                }
            }
            "opencl_unroll_hint" => {
                attributes.for_loop = Some(token);
                if has_arguments {
                    self.parenthesised(Self::positive_argument)?;
                }
            }
            _ => {}
        }
        self.skip_arguments()
    }

    fn skip_arguments(&mut self) -> Parsed<()> {
        let mut open = 0u32;
        while open > 0 || self.at(TokenKind::OpenParen) {
            match self.token.kind {
                TokenKind::OpenParen => open += 1,
                TokenKind::CloseParen => open -= 1,
                TokenKind::End | TokenKind::Semicolon | TokenKind::OpenBrace => {
                    return self.expect(TokenKind::CloseParen);
                }
                _ => {}
            }
            self.bump();
        }
        Ok(())
    }

    fn positive_argument(&mut self) -> Parsed<Option<u32>> {
        let argument = self.assignment()?;
        let Some(value) = self.check.constant_integer(argument, "the argument of an attribute")
        else {
            return Ok(None);
        };
        let positive = u32::try_from(value).ok().filter(|&value| value > 0);
        if positive.is_none() {
            self.check.complain(
                INVALID_DECLARATION,
                argument,
                format!("this attribute cannot take the value {value}"),
            );
        }
        Ok(positive)
    }

    /// The argument of `aligned` or `_Alignas`.
    pub(super) fn alignment(&mut self) -> Parsed<Option<u32>> {
        let start = self.position;
        if self.at_type(0) {
            let (ty, alignment) = self.aligned_type_name()?;
            return Ok(alignment.or(self.check.types.layout(ty).map(|layout| layout.alignment)));
        }
        let alignment = self.positive_argument()?;
        if alignment.is_some_and(|alignment| !alignment.is_power_of_two()) {
            self.check.complain(
                INVALID_DECLARATION,
                self.since(start),
                "an alignment must be a power of two",
            );
            return Ok(None);
        }
        Ok(alignment)
    }
}
