package lastreader;

import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyName;
import com.fasterxml.jackson.databind.deser.BeanDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializerBase;
import com.fasterxml.jackson.databind.deser.BuilderBasedDeserializer;
import com.fasterxml.jackson.databind.deser.CreatorProperty;
import com.fasterxml.jackson.databind.deser.DefaultDeserializationContext;
import com.fasterxml.jackson.databind.deser.SettableBeanProperty;
import com.fasterxml.jackson.databind.deser.ValueInstantiator;
import com.fasterxml.jackson.databind.deser.std.ContainerDeserializerBase;
import com.fasterxml.jackson.databind.deser.std.ReferenceTypeDeserializer;
import com.fasterxml.jackson.databind.introspect.AnnotatedMember;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import com.fasterxml.jackson.databind.jsontype.NamedType;
import com.fasterxml.jackson.databind.jsontype.TypeDeserializer;
import com.fasterxml.jackson.databind.util.ClassUtil;
import com.fasterxml.jackson.databind.util.NameTransformer;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Executable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Walks the deserializers that Jackson builds for a class, so that Jackson itself names the fields. */
final class JacksonWalker {
    /** Their annotations rename fields or replace decoders in ways that Jackson 2 cannot see. */
    private static final List<String> OTHER_LIBRARIES = List.of(
            "tools.jackson.",
            "com.google.gson.",
            "jakarta.json.bind.",
            "javax.json.bind.",
            "com.squareup.moshi.",
            "com.alibaba.fastjson",
            "kotlinx.serialization.");

    private final DeserializationConfig config;
    private final DeserializationContext context;
    private final Usage usage;
    private final Set<JavaType> open = new HashSet<>();

    JacksonWalker(ObjectMapper mapper, Usage usage) {
        this.config = mapper.getDeserializationConfig();
        this.context = ((DefaultDeserializationContext) mapper.getDeserializationContext()).createDummyInstance(config);
        this.usage = usage;
    }

    void walk(Class<?> root, int depth) {
        JavaType type = config.constructType(root);
        try {
            value(type, context.findContextualValueDeserializer(type, null), "", depth);
        } catch (JsonMappingException | RuntimeException | LinkageError notJacksons) {
            usage.read("");
        }
    }

    private void value(JavaType type, JsonDeserializer<?> deserializer, String path, int depth)
            throws JsonMappingException {
        if (usage.isFull()) {
            return;
        }
        if (depth == 0 || !open.add(type)) {
            usage.read(path);
            return;
        }
        TypeDeserializer polymorphism = context.getFactory().findTypeDeserializer(config, type);
        if (polymorphism != null) {
            subtypes(type, polymorphism, path, depth);
        } else if (deserializer instanceof ContainerDeserializerBase<?> container && type.isContainerType()) {
            String elements = type.isMapLikeType() ? Usage.anyChild(path) : path + "[]";
            value(type.getContentType(), container.getContentDeserializer(), elements, depth - 1);
        } else if (deserializer instanceof ReferenceTypeDeserializer<?> && type.isReferenceType()) {
            JavaType content = type.getReferencedType();
            JsonDeserializer<?> custom = content.getValueHandler();
            value(
                    content,
                    custom != null ? custom : context.findContextualValueDeserializer(content, null),
                    path,
                    depth);
        } else {
            bean(type, deserializer, path, depth);
        }
        open.remove(type);
    }

    private void subtypes(JavaType base, TypeDeserializer polymorphism, String path, int depth)
            throws JsonMappingException {
        JsonTypeInfo.As inclusion = polymorphism.getTypeInclusion();
        if (inclusion != JsonTypeInfo.As.PROPERTY && inclusion != JsonTypeInfo.As.EXISTING_PROPERTY) {
            usage.read(path);
            return;
        }
        Set<Class<?>> classes = new LinkedHashSet<>();
        for (NamedType subtype : config.getSubtypeResolver()
                .collectAndResolveSubtypesByTypeId(
                        config, config.introspectClassAnnotations(base).getClassInfo())) {
            classes.add(subtype.getType());
        }
        // Any class could be named, or the subtypes are registered where they cannot be seen.
        if (polymorphism.getTypeIdResolver().getMechanism() != JsonTypeInfo.Id.NAME
                || classes.stream().allMatch(base::hasRawClass)) {
            usage.read(path);
        }
        if (polymorphism.getDefaultImpl() != null) {
            classes.add(polymorphism.getDefaultImpl());
        }
        usage.read(Usage.child(path, polymorphism.getPropertyName()));
        for (Class<?> subtype : classes) {
            JavaType type = config.constructType(subtype);
            if (type.isConcrete()) {
                bean(type, context.findContextualValueDeserializer(type, null), path, depth);
            }
        }
    }

    private void bean(JavaType type, JsonDeserializer<?> deserializer, String path, int depth)
            throws JsonMappingException {
        boolean byName = deserializer instanceof BeanDeserializer || deserializer instanceof BuilderBasedDeserializer;
        if (!byName || usesAnotherLibrary(type.getRawClass())) {
            usage.read(path);
            return;
        }
        BeanDeserializerBase bean = (BeanDeserializerBase) deserializer;
        ValueInstantiator instantiator = bean.getValueInstantiator();
        if (instantiator.canCreateUsingDelegate() || instantiator.canCreateUsingArrayDelegate()) {
            usage.read(path);
            return;
        }
        usage.showsRequires = true;
        BeanDescription description = deserializer instanceof BuilderBasedDeserializer
                ? config.introspectForBuilder(bean.getValueType(), config.introspect(type))
                : config.introspect(bean.getValueType());

        List<SettableBeanProperty> properties = new ArrayList<>();
        bean.properties().forEachRemaining(properties::add);
        properties.removeIf(SettableBeanProperty::isIgnorable);
        boolean unwraps = unwrapped(description, path, depth);
        for (SettableBeanProperty property : properties) {
            property(property, path, depth);
        }
        if (takesAnyKey(description) || properties.isEmpty() && !unwraps) {
            usage.read(path);
        } else if (config.isEnabled(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)) {
            JsonIgnoreProperties.Value ignored =
                    config.getDefaultPropertyIgnorals(description.getBeanClass(), description.getClassInfo());
            usage.strict |= ignored == null || !ignored.getIgnoreUnknown();
        }
    }

    private void property(SettableBeanProperty property, String parent, int depth) throws JsonMappingException {
        if (isRequired(property)) {
            usage.require(Usage.child(parent, property.getName()));
        }
        TypeDeserializer polymorphism = property.getValueTypeDeserializer();
        if (polymorphism != null && polymorphism.getTypeInclusion() == JsonTypeInfo.As.EXTERNAL_PROPERTY) {
            usage.read(Usage.child(parent, polymorphism.getPropertyName()));
        }
        List<PropertyName> names = new ArrayList<>(property.findAliases(config));
        names.add(PropertyName.construct(property.getName()));
        for (PropertyName name : names) {
            String path = Usage.child(parent, name.getSimpleName());
            if (property.getAnnotation(JsonTypeInfo.class) != null) {
                usage.read(path);
            } else {
                value(property.getType(), property.getValueDeserializer(), path, depth - 1);
            }
        }
    }

    /** Jackson keeps {@code @JsonUnwrapped} members apart from the other properties. */
    private boolean unwrapped(BeanDescription description, String path, int depth) throws JsonMappingException {
        boolean found = false;
        for (BeanPropertyDefinition property : description.findProperties()) {
            AnnotatedMember member = property.getPrimaryMember();
            NameTransformer names =
                    member == null ? null : config.getAnnotationIntrospector().findUnwrappingNameTransformer(member);
            if (names == null) {
                continue;
            }
            found = true;
            JavaType type = property.getPrimaryType();
            if (names == NameTransformer.NOP) {
                value(type, context.findContextualValueDeserializer(type, null), path, depth - 1);
            } else {
                // A prefix also renames what lies deeper, differently from one Jackson version to the next.
                usage.read(path);
            }
        }
        return found;
    }

    private boolean isRequired(SettableBeanProperty property) {
        return property instanceof CreatorProperty
                && (property.isRequired()
                        || config.isEnabled(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
                        || config.isEnabled(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
                        || config.isEnabled(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                                && property.getType().isPrimitive());
    }

    private static boolean takesAnyKey(BeanDescription description) {
        return description.findAnySetterAccessor() != null
                || annotations(description.getBeanClass()).anyMatch(JsonAnySetter.class::isInstance);
    }

    private static boolean usesAnotherLibrary(Class<?> type) {
        return annotations(type)
                .map(annotation -> annotation.annotationType().getName())
                .anyMatch(name -> OTHER_LIBRARIES.stream().anyMatch(name::startsWith));
    }

    private static Stream<Annotation> annotations(Class<?> type) {
        List<AnnotatedElement> elements = new ArrayList<>();
        for (Class<?> owner : ClassUtil.findRawSuperTypes(type, Object.class, true)) {
            elements.add(owner);
            elements.addAll(List.of(owner.getDeclaredFields()));
            List<Executable> executables = new ArrayList<>(List.of(owner.getDeclaredMethods()));
            executables.addAll(List.of(owner.getDeclaredConstructors()));
            for (Executable executable : executables) {
                elements.add(executable);
                elements.addAll(List.of(executable.getParameters()));
            }
        }
        return elements.stream().flatMap(element -> Stream.of(element.getDeclaredAnnotations()));
    }
}
