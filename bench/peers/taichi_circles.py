"""Circles in two dimensions, in Taichi on one thread. Usage: taichi_circles.py AGENTS STEPS"""

import os
import sys

import circles


def main(agents: int, steps: int) -> None:
    # Taichi otherwise asks its makers for news of a newer version.
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
    import taichi as ti

    ti.init(arch=ti.cpu, cpu_max_num_threads=1, offline_cache=False, log_level=ti.ERROR)
    start, bins = circles.start(agents)
    positions, published = (ti.Vector.field(2, ti.f32, agents) for _ in range(2))
    keys, ranks = (ti.field(ti.i32, agents) for _ in range(2))
    starts, drifts = ti.field(ti.i32, bins * bins + 1), ti.field(ti.f32, agents)
    positions.from_numpy(start)

    @ti.func
    def bin_of(position: ti.math.vec2) -> ti.math.ivec2:
        return ti.min(ti.max(ti.floor(position * 0.5, ti.i32), 0), bins - 1)

    # Taichi takes `-> None` for a result's type.
    @ti.kernel
    def advance():  # type: ignore[no-untyped-def]
        for key in starts:
            starts[key] = 0
        for i in positions:
            cell = bin_of(positions[i])
            keys[i] = cell.y * bins + cell.x
            ranks[i] = ti.atomic_add(starts[keys[i] + 1], 1)
        ti.loop_config(serialize=True)
        for key in range(bins * bins):
            starts[key + 1] += starts[key]
        for i in positions:
            published[starts[keys[i]] + ranks[i]] = positions[i]
        for i in published:
            here = published[i]
            cell = bin_of(here)
            left, right = ti.max(cell.x - 1, 0), ti.min(cell.x + 2, bins)
            force, neighbours = ti.Vector([0.0, 0.0]), 0
            for row in range(ti.max(cell.y - 1, 0), ti.min(cell.y + 2, bins)):
                for j in range(starts[row * bins + left], starts[row * bins + right]):
                    offset = published[j] - here
                    squared = offset.norm_sqr()
                    if 0 < squared < 4:
                        distance = ti.sqrt(squared)
                        force += ti.sin(distance * -3.141) * 0.05 / distance * offset
                        neighbours += 1
            force /= ti.max(neighbours, 1)
            positions[i] = here + force
            drifts[i] = force.norm()

    def step() -> None:
        advance()
        ti.sync()

    circles.report(step, steps, drifts.to_numpy)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
