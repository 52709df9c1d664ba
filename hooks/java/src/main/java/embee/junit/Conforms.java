package embee.junit;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Checks methods against a specification while a test, or each test of a class, runs. The methods that the mapping
 * binds contracts to are always watched. It is a failure if no watched method is called.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ExtendWith(EmbeeExtension.class)
public @interface Conforms {
    /** {@return the path of the specification} */
    String spec();

    /** {@return the path of the mapping; by default the specification's name with {@code .toml}, if that exists} */
    String mapping() default "";

    /** {@return the methods after which the state is checked, each as {@code Class.method} or {@code Class.*}} */
    String[] watch() default {};

    /** {@return whether the test session fails if no check put some part of a fact to the test} */
    boolean strict() default false;
}
