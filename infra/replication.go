package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"

	"github.com/sluice/sluice/shared/table"
)

const primaryKeySecret = "PrimaryKeyARN"

// sharedName is how the other regions find a secret's replica.
func (s *Sluice) sharedName(id string) *string { return new(s.props.Name + "/" + id) }

func (s *Sluice) replicatedTable() awsdynamodb.ITable {
	props := &awsdynamodb.TablePropsV2{
		TableName:    &s.props.Name,
		PartitionKey: stringKey(table.AttrPK),
		SortKey:      stringKey(table.AttrSK),
		GlobalSecondaryIndexes: &[]*awsdynamodb.GlobalSecondaryIndexPropsV2{{
			IndexName:      new(table.IndexName),
			PartitionKey:   stringKey(table.AttrIndexPK),
			SortKey:        stringKey(table.AttrIndexSK),
			ProjectionType: awsdynamodb.ProjectionType_KEYS_ONLY,
		}},
		Billing:                          awsdynamodb.Billing_OnDemand(nil),
		MultiRegionConsistency:           awsdynamodb.MultiRegionConsistency_STRONG,
		PointInTimeRecoverySpecification: continuousBackups,
		DeletionProtection:               new(true),
		RemovalPolicy:                    awscdk.RemovalPolicy_RETAIN,
	}
	var replicas []*awsdynamodb.ReplicaTableProps
	for _, region := range s.props.Regions[1:] {
		replicas = append(replicas, &awsdynamodb.ReplicaTableProps{Region: &region})
	}
	props.Replicas = &replicas
	if s.props.Witness != "" {
		props.WitnessRegion = &s.props.Witness
	}
	if key := s.props.Key; key != nil {
		replicaKeys := map[string]*string{}
		for _, region := range s.props.Regions[1:] {
			replicaKeys[region] = new(s.arnIn(region, "kms", "key/"+*key.KeyId()))
		}
		props.Encryption = awsdynamodb.TableEncryptionV2_CustomerManagedKey(key, &replicaKeys)
	}
	return awsdynamodb.NewTableV2(s.Construct, new("ReplicatedTable"), props)
}

// shareKey passes the key's ARN to the other regions. A replicated secret does
// that without the custom resources of a cross-region reference.
func (s *Sluice) shareKey(key awskms.IKey) {
	secret := s.newSecret(primaryKeySecret, &awssecretsmanager.SecretProps{
		Description:       new("The ARN of the KMS key that Sluice's other regions replicate"),
		SecretStringValue: awscdk.SecretValue_UnsafePlainText(key.KeyArn()),
	})
	accept(secret, "SMG4", "This holds a key's ARN, not a credential.")
}

func (s *Sluice) replicaKey() awskms.IKey {
	primary := awscdk.SecretValue_SecretsManager(s.sharedName(primaryKeySecret), nil)
	// This is KMS's default policy, which leaves access to IAM. A replica has no default.
	policy := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewAccountRootPrincipal()},
		Actions:    &[]*string{new("kms:*")},
		Resources:  &[]*string{new("*")},
	})
	replica := awskms.NewCfnReplicaKey(s.Construct, new("ReplicaKey"), &awskms.CfnReplicaKeyProps{
		PrimaryKeyArn: primary.UnsafeUnwrap(),
		KeyPolicy:     awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &[]awsiam.PolicyStatement{policy}}),
	})
	replica.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN, nil)
	return awskms.Key_FromKeyArn(s.Construct, new("Key"), replica.AttrArn())
}
