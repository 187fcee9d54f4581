package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"

	"github.com/sluice/sluice/shared/table"
)

const secretLength = 48

var continuousBackups = &awsdynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: new(true)}

// addStorage adds everything that must outlive the stack: the table, and the keys to what is in it.
func (s *Sluice) addStorage() {
	s.Table = s.table()
	s.Key = s.key()
	s.AdminKey = s.secret("AdminKey", "Sluice's admin key")
	if arn := s.props.ExistingRootSecret; arn != "" {
		s.rootSecret = awssecretsmanager.Secret_FromSecretCompleteArn(s.Construct, new("ExistingRootSecret"), &arn)
	} else {
		s.rootSecret = s.secret("RootSecret", "Sluice derives signing secrets from this. Do not change it.")
	}
}

func stringKey(name string) *awsdynamodb.Attribute {
	return &awsdynamodb.Attribute{Name: &name, Type: awsdynamodb.AttributeType_STRING}
}

func (s *Sluice) table() awsdynamodb.ITable {
	switch {
	case s.props.ExistingTable != "":
		return awsdynamodb.Table_FromTableName(s.Construct, new("ExistingTable"), &s.props.ExistingTable)
	case !s.isHome():
		return awsdynamodb.Table_FromTableName(s.Construct, new("Replica"), &s.props.Name)
	case s.props.replicated():
		return s.replicatedTable()
	}
	regional := awsdynamodb.NewTable(s.Construct, new("Table"), &awsdynamodb.TableProps{
		PartitionKey:                     stringKey(table.AttrPK),
		SortKey:                          stringKey(table.AttrSK),
		BillingMode:                      awsdynamodb.BillingMode_PAY_PER_REQUEST,
		EncryptionKey:                    s.props.Key,
		PointInTimeRecoverySpecification: continuousBackups,
		DeletionProtection:               new(true),
		RemovalPolicy:                    awscdk.RemovalPolicy_RETAIN,
	})
	regional.AddGlobalSecondaryIndex(&awsdynamodb.GlobalSecondaryIndexProps{
		IndexName:      new(table.IndexName),
		PartitionKey:   stringKey(table.AttrIndexPK),
		SortKey:        stringKey(table.AttrIndexSK),
		ProjectionType: awsdynamodb.ProjectionType_KEYS_ONLY,
	})
	return regional
}

func (s *Sluice) key() awskms.IKey {
	switch {
	case s.props.Key != nil:
		return s.props.Key
	case !s.isHome():
		return s.replicaKey()
	}
	props := &awskms.KeyProps{
		Description:       new("Wraps the data keys of Sluice's encrypted destinations"),
		EnableKeyRotation: new(true),
		RemovalPolicy:     awscdk.RemovalPolicy_RETAIN,
	}
	if !s.props.replicated() {
		return awskms.NewKey(s.Construct, new("Key"), props)
	}
	props.MultiRegion = new(true)
	key := awskms.NewKey(s.Construct, new("PrimaryKey"), props)
	s.shareKey(key)
	return key
}

func (s *Sluice) secret(id, description string) awssecretsmanager.ISecret {
	if !s.isHome() {
		return awssecretsmanager.Secret_FromSecretNameV2(s.Construct, &id, s.sharedName(id))
	}
	secret := s.newSecret(id, &awssecretsmanager.SecretProps{
		Description:          &description,
		GenerateSecretString: &awssecretsmanager.SecretStringGenerator{PasswordLength: new(float64(secretLength)), ExcludePunctuation: new(true)},
	})
	accept(secret, "SMG4", "People hold the admin key and clients hold what derives from the root secret, so rotating either on a timer would lock them out.")
	return secret
}

func (s *Sluice) newSecret(id string, props *awssecretsmanager.SecretProps) awssecretsmanager.Secret {
	props.RemovalPolicy = awscdk.RemovalPolicy_RETAIN
	if s.props.replicated() {
		var replicas []*awssecretsmanager.ReplicaRegion
		for _, region := range s.props.Regions[1:] {
			replicas = append(replicas, &awssecretsmanager.ReplicaRegion{Region: &region})
		}
		props.SecretName, props.ReplicaRegions = s.sharedName(id), &replicas
	}
	return awssecretsmanager.NewSecret(s.Construct, &id, props)
}

// secretID is the complete ARN, or else the name: Secrets Manager may misread a partial ARN.
func secretID(secret awssecretsmanager.ISecret) *string {
	if arn := secret.SecretFullArn(); arn != nil {
		return arn
	}
	return secret.SecretName()
}
