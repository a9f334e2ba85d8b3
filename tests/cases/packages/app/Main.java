package app;

import static util.Tally.*;

import java.util.List;
import model.*;
import model.Animal.Starved;
import model.kinds.Fox;

public class Main {
    /** Hides the library's class of this name. */
    static class Random {
        public String toString() { return "not random"; }
    }

    public static void main(String[] args) throws Starved {
        List<Animal> animals = List.of(new Fox(), new Animal(LIMIT) {
            @Override protected String kind() { return "hare"; }
        });
        for (Animal animal : animals) count(animal.getClass().getName() + " " + animal.describe());
        System.out.println(COUNTS + " " + new Random() + " " + model.Animal.Diet.MEAT.getDeclaringClass());
        while (true) {
            for (Animal animal : animals) System.out.println(animal.live());
        }
    }
}
