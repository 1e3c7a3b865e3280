package demo;

import com.pulumi.Pulumi;
import com.pulumi.core.Output;
import com.pulumi.core.annotations.Export;
import com.pulumi.core.annotations.Import;
import com.pulumi.resources.CustomResource;
import com.pulumi.resources.CustomResourceOptions;
import com.pulumi.resources.ResourceArgs;
import java.util.Map;

public class App {
    public static final class GroupArgs extends ResourceArgs {
        @Import(name = "location")
        private Output<String> location = Output.of("westeurope");

        @Import(name = "tags")
        private Output<Map<String, String>> tags;
    }

    public static final class Group extends CustomResource {
        @Export(name = "name", refs = {String.class})
        private Output<String> name;

        Group(String name, GroupArgs args) {
            super("azure-native:resources:ResourceGroup", name, args, CustomResourceOptions.builder().version("3.29.0").build());
        }
    }

    public static void main(String[] arguments) {
        Pulumi.run(context -> {
            var args = new GroupArgs();
            args.tags = Output.of(Map.of("team", context.config().require("team")));
            context.export("group", new Group("group", args).name);
            context.export("token", context.config().requireSecret("token"));
        });
    }
}
