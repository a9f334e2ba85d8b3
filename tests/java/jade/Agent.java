package jade.core;

import jade.core.behaviours.Behaviour;
import java.util.ArrayDeque;

/** Stands in for JADE's class: enough to run one agent. Its main takes the agent's class name. */
public class Agent {
    private final ArrayDeque<Behaviour> behaviours = new ArrayDeque<>();
    private boolean deleted;

    protected void setup() {}

    protected void takeDown() {}

    public String getLocalName() { return getClass().getSimpleName(); }

    public void doDelete() { deleted = true; }

    public void addBehaviour(Behaviour behaviour) {
        behaviour.setAgent(this);
        behaviours.add(behaviour);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        var constructor = Class.forName(args[0]).getDeclaredConstructor();
        constructor.setAccessible(true);
        Agent agent = (Agent) constructor.newInstance();
        agent.setup();
        while (!agent.deleted && !agent.behaviours.isEmpty()) {
            Behaviour behaviour = agent.behaviours.remove();
            behaviour.actionWrapper();
            if (behaviour.done()) behaviour.onEnd(); else agent.behaviours.add(behaviour);
        }
        if (agent.deleted) agent.takeDown();
    }
}
