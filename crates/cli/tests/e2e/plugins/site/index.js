// A component provider on Pulumi's provider SDK: a site is one file for each page.
const pulumi = require("@pulumi/pulumi");

class Site extends pulumi.ComponentResource {
    constructor(name, args, options) {
        super("site:index:Site", name, args, options);
        if (options.urn) {
            return;
        }
        const files = Object.entries(args.pages).map(
            ([page, text]) =>
                new pulumi.CustomResource("files:index:File", page, { text, path: undefined }, { parent: this }),
        );
        this.home = files[0].path;
        this.registerOutputs({ home: this.home });
    }
}

pulumi.runtime.registerResourceModule("site", "index", {
    construct: (name, type, urn) => new Site(name, { home: undefined }, { urn }),
});

pulumi.provider.main(
    {
        version: "1.0.0",
        async construct(name, type, inputs, options) {
            if (!inputs.pages) {
                throw new pulumi.InputPropertyError({ propertyPath: "pages", reason: "a site needs pages" });
            }
            const site = new Site(name, inputs, options);
            return { urn: site.urn, state: { home: site.home } };
        },
        async call(token, inputs) {
            return { outputs: { link: pulumi.interpolate`${inputs.scheme}://${inputs.__self__.home}` } };
        },
    },
    process.argv.slice(2),
);
