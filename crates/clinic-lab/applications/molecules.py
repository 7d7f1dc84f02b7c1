"""Moves a box of 64 charged particles with OpenMM's OpenCL platform, and prints their energy."""

import itertools

import openmm

SIDE = 4
SPACING = 0.5


def main() -> None:
    system, pairs = openmm.System(), openmm.NonbondedForce()
    bonds, edge = openmm.HarmonicBondForce(), SIDE * SPACING
    system.setDefaultPeriodicBoxVectors((edge, 0, 0), (0, edge, 0), (0, 0, edge))
    pairs.setNonbondedMethod(openmm.NonbondedForce.CutoffPeriodic)
    pairs.setCutoffDistance(0.9)
    cells = list(itertools.product(range(SIDE), repeat=3))
    for index, cell in enumerate(cells):
        system.addParticle(20)
        pairs.addParticle(0.2 if sum(cell) % 2 else -0.2, 0.3, 0.5)
        if index % 2:
            bonds.addBond(index - 1, index, 0.45, 500)
    system.addForce(pairs)
    system.addForce(bonds)
    integrator = openmm.VerletIntegrator(0.001)
    platform = openmm.Platform.getPlatformByName("OpenCL")
    context = openmm.Context(system, integrator, platform)
    context.setPositions([[SPACING * part for part in cell] for cell in cells])
    integrator.step(10)
    state = context.getState(getEnergy=True)
    for energy in (state.getPotentialEnergy(), state.getKineticEnergy()):
        # The order of a sum depends on which group takes which pairs.
        print(f"{energy.value_in_unit(energy.unit):.4g}")


main()
