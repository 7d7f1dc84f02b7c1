"""Moves a 6 nm box of water (21,384 atoms, PME) with OpenMM, whose kernels count on their warps.

usage: water.py [PLATFORM_INDEX]
"""

import sys
import time

import openmm
from openmm import app

EDGE = 6.0
STEPS = 20
TIMED_STEPS = 500


def main(platform_index: str = "0") -> None:
    field = app.ForceField("tip3p.xml")
    box = app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=openmm.Vec3(EDGE, EDGE, EDGE))
    system = field.createSystem(
        box.topology, nonbondedMethod=app.PME, constraints=app.HBonds
    )
    integrator = openmm.VerletIntegrator(0.001)
    platform = openmm.Platform.getPlatformByName("OpenCL")
    choice = {"OpenCLPlatformIndex": platform_index, "DeviceIndex": "0"}
    start = time.perf_counter()
    context = openmm.Context(system, integrator, platform, choice)
    context.setPositions(box.positions)

    def energy() -> float:
        potential = context.getState(getEnergy=True).getPotentialEnergy()
        return float(potential.value_in_unit(potential.unit))

    print(
        f"{system.getNumParticles()} atoms start at {energy():.1f} kJ/mol", flush=True
    )
    integrator.step(1)
    energy()
    print(f"{time.perf_counter() - start:.1f} s to start", file=sys.stderr)
    integrator.step(STEPS)
    print(f"and end at {energy():.1f} kJ/mol")
    start = time.perf_counter()
    integrator.step(TIMED_STEPS)
    energy()
    step = (time.perf_counter() - start) / TIMED_STEPS
    print(f"{step * 1e3:.3f} ms a step", file=sys.stderr)


main(*sys.argv[1:])
