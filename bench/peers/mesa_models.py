"""The large flocking, Schelling and wolf-sheep models in Mesa, with agents acting in turn.

Usage: mesa_models.py flocking|schelling|wolf_sheep STEPS
The time is that of the best of three runs' steps, without building the model.
"""

import sys
import time

import numpy as np
from mesa import Model
from mesa.discrete_space import Cell, CellAgent, OrthogonalMooreGrid
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent


class Bird(ContinuousSpaceAgent):
    def __init__(self, space: ContinuousSpace, model: Model) -> None:
        super().__init__(space, model)
        self.position = model.rng.random(2) * space.size
        self.velocity = model.rng.uniform(-1, 1, 2)

    def step(self) -> None:
        others, distances = self.get_neighbors_in_radius(15)
        if others:
            offsets = self.space.calculate_difference_vector(self.position, others)
            headings = np.array([other.velocity for other in others])
            steering = (
                0.03 * offsets.sum(axis=0)
                - 0.015 * offsets[distances < 1].sum(axis=0)
                + 0.05 * headings.sum(axis=0)
            )
            self.velocity = self.velocity + steering / len(others)
        self.velocity /= np.linalg.norm(self.velocity)
        self.position = self.position + self.velocity


class Flocking(Model):
    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        box = [[0, 150], [0, 150]]
        space = ContinuousSpace(box, torus=True, random=self.random, n_agents=400)
        for _ in range(400):
            Bird(space, self)

    def step(self) -> None:
        self.agents.shuffle_do("step")


class Household(CellAgent):
    def __init__(self, model: Model, cell: Cell, group: int) -> None:
        super().__init__(model)
        self.cell, self.group = cell, group

    def step(self) -> None:
        neighbours = self.cell.get_neighborhood(radius=2).agents
        if sum(other.group == self.group for other in neighbours) < 8:
            self.cell = self.model.grid.select_random_empty_cell()


class Schelling(Model):
    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        self.grid = OrthogonalMooreGrid((100, 100), capacity=1, random=self.random)
        for number, cell in enumerate(self.random.sample(self.grid.all_cells.cells, 8000)):
            Household(self, cell, number % 2)
        # Mesa keeps a neighbourhood once it has found it, so finding them is part of building.
        for cell in self.grid.all_cells:
            cell.get_neighborhood(radius=2)

    def step(self) -> None:
        self.agents.shuffle_do("step")


class Animal(CellAgent):
    food: int
    fertility: float
    least_energy: int

    def __init__(self, model: Model, cell: Cell, energy: float) -> None:
        super().__init__(model)
        self.cell, self.energy = cell, energy

    def eats(self) -> bool:
        raise NotImplementedError

    def step(self) -> None:
        self.cell = self.cell.neighborhood.select_random_cell()
        self.energy += self.food * self.eats() - 1
        if self.energy < self.least_energy:
            self.remove()
        elif self.random.random() < self.fertility:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)


class Sheep(Animal):
    food, fertility, least_energy = 5, 0.4, 1

    def eats(self) -> bool:
        if self.model.regrowth[self.cell.coordinate] > 0:
            return False
        self.model.regrowth[self.cell.coordinate] = 10
        return True


class Wolf(Animal):
    food, fertility, least_energy = 13, 0.2, 0

    def eats(self) -> bool:
        prey = [animal for animal in self.cell.agents if isinstance(animal, Sheep)]
        if prey:
            self.random.choice(prey).remove()
        return bool(prey)


class WolfSheep(Model):
    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        shape = (100, 100)
        cells = OrthogonalMooreGrid(shape, random=self.random).all_cells
        self.regrowth = self.rng.integers(0, 2, shape) * self.rng.integers(1, 11, shape)
        for kind, count in ((Sheep, 1000), (Wolf, 500)):
            for _ in range(count):
                kind(self, cells.select_random_cell(), self.random.randint(1, 2 * kind.food))

    def step(self) -> None:
        self.agents_by_type[Sheep].shuffle_do("step")
        self.agents_by_type[Wolf].shuffle_do("step")
        self.regrowth -= self.regrowth > 0


def seconds_for(model: Model, steps: int) -> float:
    began = time.perf_counter()
    for _ in range(steps):
        model.step()
    return time.perf_counter() - began


def main(name: str, steps: int) -> None:
    kind = {"flocking": Flocking, "schelling": Schelling, "wolf_sheep": WolfSheep}[name]
    models: list[Model] = [kind(seed) for seed in range(3)]
    print(f"step_s = {min(seconds_for(model, steps) for model in models) / steps}")
    print(f"agents = {len(models[0].agents)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
