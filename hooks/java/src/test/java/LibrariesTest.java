import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import embee.junit.Conforms;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Map;
import java.util.Set;
import org.jgrapht.Graphs;
import org.jgrapht.graph.DefaultEdge;
import org.jgrapht.graph.DirectedAcyclicGraph;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Element;
import org.jsoup.nodes.TextNode;
import org.junit.jupiter.api.Test;

/** Real libraries, whose operations are inherited and break their invariants midway, are blamed only for real damage. */
class LibrariesTest {
    @Conforms(spec = "hooks/java/src/test/resources/html.als", watch = "org.jsoup.nodes.Element.*")
    static final class Html {
        private final Element list = Jsoup.parse("<ul><li>soup<li>fish<li>tart</ul>").selectFirst("ul");

        @Test void edits() {
            list.child(0).before("<li>bread");
            list.child(0).wrap("<div><span></span></div>");
            list.selectFirst("span").unwrap();
            list.child(2).replaceWith(new TextNode("none"));
            list.child(1).remove();
            list.textNodes().get(0).splitText(2);
            list.clone().appendElement("li").insertChildren(0, new ArrayList<>(list.childNodes()));
        }

        @Test void damaged() throws ReflectiveOperationException {
            set(list.child(1), org.jsoup.nodes.Node.class, "siblingIndex", 0);
            list.addClass("menu");
        }
    }

    @Conforms(spec = "hooks/java/src/test/resources/dag.als", watch = "DirectedAcyclicGraph.*")
    static final class Graph {
        private final DirectedAcyclicGraph<String, DefaultEdge> graph = new DirectedAcyclicGraph<>(DefaultEdge.class);

        @Test void edits() {
            Graphs.addEdgeWithVertices(graph, "b", "c");
            Graphs.addEdgeWithVertices(graph, "a", "b");
            assertThrows(IllegalArgumentException.class, () -> graph.addEdge("c", "a"));
            graph.removeVertex("c");
        }

        @Test void damaged() throws ReflectiveOperationException {
            set(Graphs.addEdgeWithVertices(graph, "a", "b"), DefaultEdge.class.getSuperclass(), "target", "a");
        }
    }

    @Test void jsoup() {
        assertOnlyDamageFails(Html.class, "ParentHoldsChild");
    }

    @Test void jgrapht() {
        assertOnlyDamageFails(Graph.class, "Sorted");
    }

    private static void assertOnlyDamageFails(Class<?> tests, String fact) {
        Map<String, String> failures = ExtensionTest.run(tests, 2);
        assertEquals(Set.of("damaged()"), failures.keySet(), failures::toString);
        assertTrue(failures.get("damaged()").contains(fact), failures::toString);
    }

    private static void set(Object object, Class<?> owner, String name, Object value) throws ReflectiveOperationException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        field.set(object, value);
    }
}
