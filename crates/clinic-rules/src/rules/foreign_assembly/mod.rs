mod pairs;
mod registers;
mod repair;
mod site;

use std::cell::LazyCell;
use std::rc::Rc;

use clinic_assembly::{Dialect, Refusal, Statement, Translation};
use clinic_sema::Target;
use clinic_sema::target::Vendor;
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use self::site::Site;
use super::supplies;
use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Need, Repair};

clinic_syntax::codes! {
    /// An `asm` statement holds instructions for one vendor's hardware.
    ///
    /// Other vendors' drivers refuse the statement. PoCL is worse: it builds a GPU's assembly and
    /// then skips it.
    ///
    /// The repair translates NVIDIA's PTX and AMD's GCN to OpenCL C. `clinic fix` keeps the
    /// assembly for its own vendor's compiler, and needs `--unsafe` for a program that depends on
    /// the lanes of that vendor's warps or wavefronts.
    ///
    /// If an instruction has no translation, the report names it. Put the statement under a test of
    /// its compiler's macro, such as `__NV_CL_C_VERSION` or `__AMDGCN__`, and write plain OpenCL C
    /// for other compilers. On a CPU, `clinic run` fails the build if a kernel can reach a
    /// statement that is not translated.
    FOREIGN_ASSEMBLY = "foreign-assembly";
}

fn is_foreign(dialect: Dialect, target: &Target) -> bool {
    target.compiler.assembly.as_deref() != Some(dialect.name())
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let (foreign, own): (Vec<_>, _) =
        site::all(context).partition(|(site, _)| is_foreign(site.dialect, context.target));
    check_foreign(context, foreign, findings);
    if context.purpose == Purpose::Driver && own.iter().any(|(_, statement)| statement.is_retired())
    {
        offer_for_retired(context, own, findings);
    }
}

fn translate(
    context: &Context,
    all: Vec<(Site, Statement)>,
) -> (Vec<Site>, Vec<Result<Translation, Refusal>>) {
    let (sites, statements): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let mut translations = clinic_assembly::translate(&statements, |name| context.has_word(name));
    for (site, translation) in sites.iter().zip(&mut translations) {
        if let Some(obstacle) = site.obstacle.clone().filter(|_| translation.is_ok()) {
            *translation = Err(obstacle);
        }
    }
    registers::refuse_unset(context, &sites, &mut translations);
    pairs::refuse_pairs(context, &sites, &mut translations);
    (sites, translations)
}

/// Offers a translation of PTX that newer GPUs lack. No query tells whether a GPU still has the
/// instruction, so the repair is made only if the driver refuses the program.
fn offer_for_retired(context: &Context, own: Vec<(Site, Statement)>, findings: &mut Findings) {
    let (sites, translations) = translate(context, own);
    let members = sites.iter().zip(&translations).map(|(site, it)| Some((site, it.as_ref().ok()?)));
    findings.extend(members.collect::<Option<Vec<_>>>().map(|members| {
        let message = "NVIDIA's later GPUs have `shfl` and `vote` only with `.sync`";
        let retired =
            Diagnostic::warning(FOREIGN_ASSEMBLY, context.span(sites[0].tokens.start), message);
        Remark::new(retired, Some(repair::translate(context, &members)))
    }));
}

fn check_foreign(context: &Context, foreign: Vec<(Site, Statement)>, findings: &mut Findings) {
    let (sites, translations) = translate(context, foreign);
    let mut reached = FxHashMap::default();
    let mut is_skipped = |site: &Site| {
        let is_entry = |it| context.function(it).is_kernel || context.is_exported(it);
        let is_reached = || context.leading_to(&[site.tokens.start]).into_iter().any(is_entry);
        context.target.is_cpu
            && site.has_instructions
            && site.dialect != Dialect::X86
            && *reached.entry(context.function_at(site.tokens.start)).or_insert_with(is_reached)
    };
    let skipped: Vec<_> = sites.iter().map(&mut is_skipped).collect();
    let repairs = repairs(context, &sites, &translations, &skipped);
    for (index, (site, repair)) in sites.iter().zip(repairs).enumerate() {
        if site.has_instructions || repair.is_some() {
            let remark = remark(context, site, translations[index].as_ref().err(), repair);
            // This also holds for a statement whose repair finds no place in the text.
            let remark = remark.forbidding_build_if(skipped[index]);
            findings.extend(remark.only_where(context, |target| is_foreign(site.dialect, target)));
        }
    }
}

/// The repair of each statement. Statements that pass values in registers share one repair. They
/// get none if any statement stays untranslated, since it may write those registers too.
fn repairs(
    context: &Context,
    sites: &[Site],
    translations: &[Result<Translation, Refusal>],
    skipped: &[bool],
) -> Vec<Option<Rc<Repair>>> {
    let translated = |index: usize| Some((&sites[index], translations[index].as_ref().ok()?));
    // A driver's text gets the vendor's lanes with the translation. A file may not, and would be wrong.
    let is_for_file = context.purpose != Purpose::Driver;
    let counts_on_lanes = LazyCell::new(|| {
        let is_for_amd = sites.iter().any(|site| site.dialect == Dialect::Gcn);
        let vendor = if is_for_amd { Vendor::Amd } else { Vendor::Nvidia };
        translations.iter().flatten().any(Translation::crosses_lanes)
            || supplies::may_count_on_lock_step(context, vendor)
    });
    let of = |members: &[usize]| {
        let need =
            if members.iter().any(|&it| skipped[it]) { Need::Always } else { Need::IfRefused };
        let members: Vec<_> = members.iter().filter_map(|&index| translated(index)).collect();
        let repair = repair::translate(context, &members).needed(need);
        Rc::new(repair.unsafe_if(is_for_file && *counts_on_lanes))
    };
    let shares = |index: &usize| translated(*index).is_some_and(|it| it.1.shares_registers());
    let chain: Vec<_> = (0..sites.len()).filter(shares).collect();
    let is_whole = !chain.is_empty() && translations.iter().all(Result::is_ok);
    let of_chain = is_whole.then(|| of(&chain));
    let repair = |index| match shares(&index) {
        true => of_chain.clone(),
        false => translated(index).map(|_| of(&[index])),
    };
    (0..sites.len()).map(repair).collect()
}

fn remark(
    context: &Context,
    site: &Site,
    refusal: Option<&Refusal>,
    repair: Option<Rc<Repair>>,
) -> Remark {
    let (description, guard) = (site.dialect.description(), site.dialect.compiler_macro());
    let mut message = format!("this is {description}, which other drivers cannot assemble");
    if let Some(refusal) = refusal.filter(|_| matches!(site.dialect, Dialect::Ptx | Dialect::Gcn)) {
        message += &format!(": {refusal}");
    }
    let mut foreign = context
        .error_on_target(FOREIGN_ASSEMBLY, context.span(site.tokens.start), message)
        .help(format!("put it under `#ifdef {guard}`, with plain OpenCL C in the `#else`"));
    if refusal.is_none() && repair.is_none() {
        foreign = foreign.note(
            "it passes a register to or from other statements, so it is translated only if all are",
        );
    }
    Remark::new(foreign, repair)
}
