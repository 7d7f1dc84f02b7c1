use clinic_sema::tree::StmtKind;
use clinic_syntax::TokenKind;

use crate::context::Context;
use crate::finding::{Findings, Remark};

clinic_syntax::codes! {
    /// An `asm` statement holds the instructions of one vendor's hardware, and other drivers refuse it.
    ///
    /// Put it under a test of that compiler's own macro, such as `__NV_CL_C_VERSION` or `__AMDGCN__`,
    /// with plain OpenCL C for the others. There is no repair. PoCL builds a GPU's assembly and then skips
    /// it, so on a CPU `clinic run` fails the build if a kernel can reach such a statement.
    FOREIGN_ASSEMBLY = "foreign-assembly";
}

/// As a target's profile names it, as people do, and the macro of its compiler.
type Dialect = (&'static str, &'static str, &'static str);

const PTX: Dialect = ("ptx", "NVIDIA's PTX", "__NV_CL_C_VERSION");
const GCN: Dialect = ("gcn", "AMD's GCN assembly", "__AMDGCN__");
const VISA: Dialect = ("visa", "Intel's vISA", "cl_intel_subgroups");
const X86: Dialect = ("x86", "x86 assembly", "__x86_64__");

fn dialect(code: &str) -> Option<Dialect> {
    let code = code.to_lowercase().replace("\\n", " ").replace("\\t", " ");
    let mut words = code
        .split(|letter: char| letter.is_whitespace() || "\";{}".contains(letter))
        .filter(|word| !word.is_empty());
    let is_gcn = |word: &str| {
        ["v_", "s_", "ds_", "flat_", "global_", "buffer_"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    match words.next()? {
        first if is_gcn(first) => Some(GCN),
        _ if code.contains("(m1") || code.contains(".decl") => Some(VISA),
        first
            if first.contains('.')
                || first.starts_with('@')
                || matches!(first, "exit" | "trap") =>
        {
            Some(PTX)
        }
        _ => Some(X86),
    }
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    for statement in context
        .tree
        .statements
        .iter()
        .filter(|statement| matches!(statement.kind, StmtKind::Asm { .. }))
    {
        let is_string = |index: &u32| context.token(*index).kind == TokenKind::String;
        let template =
            statement.tokens.indices().skip_while(|index| !is_string(index)).take_while(is_string);
        let Some((name, description, guard)) =
            dialect(&template.map(|index| context.spelling(index)).collect::<String>())
        else {
            continue;
        };
        let foreign = context.error_on_target(
            FOREIGN_ASSEMBLY,
            context.span(statement.tokens.start),
            format!("this is {description}, which other drivers cannot assemble"),
        );
        let foreign = foreign
            .help(format!("put it under `#ifdef {guard}`, with plain OpenCL C in the `#else`"));
        let is_reached = || {
            let functions = context.leading_to(&[statement.tokens.start]);
            functions.into_iter().any(|function| context.tree.functions[function].is_kernel)
        };
        let is_skipped = context.target.is_cpu && [PTX.0, GCN.0].contains(&name) && is_reached();
        findings.extend(
            Remark::from(foreign)
                .forbidding_build_if(is_skipped)
                .only_where(context, |target| target.compiler.assembly.as_deref() != Some(name)),
        );
    }
}
