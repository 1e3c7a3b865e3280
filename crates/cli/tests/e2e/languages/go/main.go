package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

type Group struct {
	pulumi.CustomResourceState
	Name pulumi.StringOutput `pulumi:"name"`
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var group Group
		inputs := pulumi.Map{
			"location": pulumi.String("westeurope"),
			"tags":     pulumi.StringMap{"team": pulumi.String(config.Require(ctx, "team"))},
		}
		err := ctx.RegisterResource("azure-native:resources:ResourceGroup", "group", inputs, &group, pulumi.Version("3.29.0"))
		ctx.Export("group", group.Name)
		ctx.Export("token", config.RequireSecret(ctx, "token"))
		return err
	})
}
